from dataclasses import replace
from itertools import islice

import cv2
import numpy as np
import pytest
from support.manual import ROOT

from beepi.sources.base import Stream
from beepi.sources.simulated import BEE_LENGTH
from beepi.tools.doctor.picture import ADVISED_BEE, SMALLEST_BEE, judge_picture
from beepi.vision.frame import Frame
from beepi.vision.view import Entrance, View


@pytest.fixture(scope="module")
def frames(hive):
    with hive.open() as stream:
        return list(islice(stream.frames, 0, None, 8))


def judge(frames, change=lambda image: image, **view):
    changed = [Frame.from_bgr(change(frame.to_bgr()), frame.time) for frame in frames]
    return judge_picture(Stream(iter(changed), changed[0].size, 3), View(**view))


def failures(findings):
    return {name: finding.detail for name, finding in findings.items() if finding.verdict == "FAIL"}


def out_of_focus(image, bee_length):
    """The sensor's noise comes after the lens, so it stays sharp."""
    noise = np.random.default_rng(0).normal(0, 2, image.shape)
    return np.clip(cv2.GaussianBlur(image, (0, 0), 0.5 * bee_length) + noise, 0, 255).astype(np.uint8)


def test_a_good_picture_passes_and_its_bees_are_measured(frames):
    findings = judge(frames)
    assert [finding.verdict for finding in findings.values()] == ["ok"] * 3
    assert int(findings["bees"].detail.split()[0]) == pytest.approx(BEE_LENGTH, rel=0.2)


def test_a_dark_picture_is_not_judged_further(frames):
    findings = judge(frames, lambda image: image // 20)
    assert list(findings) == list(failures(findings)) == ["light"]


def test_a_blurred_or_blank_picture_fails_and_a_dull_one_does_not(frames):
    assert list(failures(judge(frames[:4], lambda image: out_of_focus(image, BEE_LENGTH)))) == ["focus"]
    assert list(failures(judge(frames[:4], lambda image: np.full_like(image, 255)))) == ["focus"]
    assert not failures(judge(frames[:4], lambda image: image // 3 + 80))


def test_bees_too_small_to_count_are_still_measured(frames):
    def from_afar(image):
        return cv2.resize(image, None, fx=11 / BEE_LENGTH, fy=11 / BEE_LENGTH, interpolation=cv2.INTER_AREA)

    assert "too small" in failures(judge(frames, from_afar))["bees"]


def test_the_sizes_that_fail_and_that_are_asked_for_are_the_manuals(frames):
    still = [replace(frames[0], time=second) for second in range(4)]
    assert f"{ADVISED_BEE} px" in judge(still, bee_length=SMALLEST_BEE - 1)["bees"].fix
    manual = (ROOT / "docs" / "install.md").read_text()
    assert f"at least {ADVISED_BEE} pixels long; `beepi doctor` fails under {SMALLEST_BEE}." in manual


def test_a_view_that_does_not_suit_the_picture_fails(frames):
    assert "the bees measure" in failures(judge(frames, bee_length=3 * BEE_LENGTH))["bees"]
    assert "outside" in failures(judge(frames[:2], entrance=Entrance(0, 900, 500, 900, "top")))["bees"]


def test_an_empty_board_says_nothing_of_the_bees(frames):
    still = [replace(frames[0], time=second) for second in range(4)]
    assert judge(still)["bees"].verdict == judge(still, bee_length=BEE_LENGTH)["bees"].verdict == "skip"


def test_a_frozen_picture_fails(frames):
    still = [replace(frames[0], time=second) for second in range(4)]
    assert "frozen" in failures(judge(still))["focus"]

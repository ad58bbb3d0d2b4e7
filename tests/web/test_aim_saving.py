import tomllib
from codecs import BOM_UTF8
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from beepi.config.file import load_config
from beepi.config.saving import save_view
from beepi.errors import OutputError

EXAMPLE = (Path(__file__).parents[2] / "systemd/beepi.toml").read_text()
AIMED = {"bee_length": 40, "entrance": [1, 2, 30, 4], "hive_side": "top", "mask": [[0, 0, 9, 0, 9, 9]]}
LAYOUTS = [
    EXAMPLE,
    "",
    'hive = "é"  # no view, and no last newline',
    "# one\n[camera]\nseconds = 5  # two\n",
    "view.bee_length = 30  # one\n\n# two\n[camera]\nseconds = 5\n",
    'view.model = "scn"  # one\nhive = "a"\nview.bee_length = 30  # two\n[camera]\nseconds = 5\n',
    'view = { bee_length = 30, model = "scn" }  # one\n[camera]\nseconds = 5\n',
    '[view]\n  "bee_length" = 30  # one\n  mask = [\n    [0, 0, 5, 5],\n  ]\n\n# two\n[camera]\n',
]


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("saving") / "beepi.toml"


@pytest.mark.parametrize("text", LAYOUTS, ids=range(len(LAYOUTS)))
@settings(max_examples=12)
@given(kept=st.lists(st.tuples(*[st.booleans()] * 3), min_size=1, max_size=2))
def test_any_saves_change_only_the_view_and_keep_every_comment(file, text, kept):
    file.write_text(text)
    for length, line, mask in kept:
        changes = {
            key: AIMED[key] if on else None for key, on in zip(AIMED, (length, line, line, mask), strict=True)
        }
        save_view(file, changes)
        now = tomllib.loads(file.read_text())
        assert {key: now.get("view", {}).get(key) for key in AIMED} == changes
        assert now | {"view": 0} == tomllib.loads(text) | {"view": 0}
        assert all(line.partition("# ")[2] in file.read_text() for line in text.splitlines())


def test_the_layout_line_ends_and_byte_order_mark_are_kept(file):
    text = "[view]\r\nbee_length = 30    # mine\r\n{}\r\n# About the camera\r\n[camera]\r\n"
    file.write_bytes(BOM_UTF8 + text.format("").encode())
    save_view(file, {"bee_length": 41, "mask": [[0, 0, 9, 9]]})
    assert (
        file.read_bytes() == BOM_UTF8 + text.replace("30", "41").format("mask = [[0, 0, 9, 9]]\r\n").encode()
    )


def test_a_link_is_followed_and_the_mode_kept(tmp_path):
    (tmp_path / "config").mkdir()
    link, target = tmp_path / "beepi.toml", tmp_path / "config/beepi.toml"
    target.touch(0o640)
    link.symlink_to("config/beepi.toml")
    save_view(link, AIMED)
    assert link.is_symlink() and load_config(link).view.bee_length == 40
    assert target.stat().st_mode & 0o777 == 0o640 and list(target.parent.iterdir()) == [target]


def test_a_failed_save_leaves_the_file_as_it_was(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    (file := tmp_path / "beepi.toml").write_text(EXAMPLE)
    with pytest.raises(OutputError):
        save_view(file, {"hive_side": "top"})
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(OutputError, match="no space"):
        save_view(file, AIMED)
    assert file.read_text() == EXAMPLE and list(tmp_path.iterdir()) == [file]

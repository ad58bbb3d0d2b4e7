"""Train the network that takes a second look at a large insect, and score it on unseen scenes."""

from collections.abc import Collection, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch

from beepi.classifiers.loading import MODEL_FILE
from beepi.classifiers.onnx_model import OnnxClassifier
from beepi.errors import DataError
from beepi.training.dataset import Examples
from beepi.training.datasets.files import fingerprint
from beepi.training.networks.architectures import compact, network_cost
from beepi.training.networks.loop import Recipe, fit
from beepi.training.networks.onnx_io import to_onnx
from beepi.training.run_folder import open_run, save
from beepi.training.scenes.sprites import LENGTH, SIDE, Sprite, cut_sprites
from beepi.training.scenes.stage import Rng, log_uniform
from beepi.training.stills import Still, box_lengths, held_apart, read_stills
from beepi.vision.hornet_crops import (
    HORNET,
    HORNET_EVIDENCE,
    HORNET_INPUT,
    as_crops,
    hornet_evidence,
    insect_picture,
)

CLASSES = HORNET, "other"
KINDS = {"hornet": 0.33, "bee": 0.25, "heap": 0.14, "ground": 0.1, "pasted": 0.18}
"""Each one's share of the crops. A heap is bees seen as widely as if they were one large insect.

Bees are also pasted on any ground, or every ground that is not a known hive's would speak for a hornet.
"""
SMALLEST = {"hornet": 32, "bee": 20, "heap": 12}  # pixels: the counter sees a hornet at 32 or more
TESTING_SHARE = 0.05


class Subject(NamedTuple):
    still: Still
    centre: complex
    length: float


def subjects(stills: Sequence[Still], kind: str) -> list[Subject]:
    """Ground has one for each still, since a crop of it is placed at random."""
    if kind in ("ground", "pasted"):
        return [Subject(still, 0, still.bee_length) for still in stills]
    return [
        Subject(still, complex(*(box[:2] + box[2:] - 1) / 2), float(length))
        for still in stills
        for boxes in [still.hornets if kind == "hornet" else still.bees]
        for box, length in zip(boxes, box_lengths(boxes), strict=True)
        if length >= SMALLEST[kind]
    ]


def staged_examples(stills: Sequence[Still], count: int, rng: Rng) -> Examples:
    pictures, labels = [], []
    sprites = [sprite for still in stills for sprite in cut_sprites(still)]
    for kind, share in KINDS.items():
        if not (known := subjects(stills, kind)):
            raise DataError(f"too few stills with a box labelled {'hornet' if kind == 'hornet' else 'bee'}")
        # A source counts by the root of its size, or the close-ups would drown the scenes at hives.
        _, source, sizes = np.unique([one.still.source for one in known], False, True, True)
        odds = sizes[source] ** -0.5
        for number in rng.choice(len(known), round(share * count), p=odds / odds.sum()):
            if (picture := _staged(rng, known[number], kind)) is not None:
                if kind == "pasted" and sprites:
                    picture = _with_bee(rng, picture, sprites[rng.integers(len(sprites))])
                pictures.append(_filmed(rng, picture))
                labels.append(kind != "hornet")
    return Examples.unplaced(as_crops(pictures), np.array(labels, np.int64))


def _staged(rng: Rng, subject: Subject, kind: str) -> np.ndarray | None:
    still, centre, length = subject
    if kind in ("ground", "pasted"):
        centre = complex(*rng.uniform(0, still.image.shape[1::-1]))
    length *= log_uniform(rng, 0.8, 1.35) if kind in ("hornet", "bee") else log_uniform(rng, 1.4, 2.6)
    centre += length * complex(*rng.normal(0, 0.1, 2))
    if kind != "hornet" and any(
        abs(one.centre - centre) < max(length, one.length) for one in subjects([still], "hornet")
    ):
        return None
    return insect_picture(still.image, centre, length, np.exp(2j * np.pi * rng.random()))


def _with_bee(rng: Rng, ground: np.ndarray, sprite: Sprite) -> np.ndarray:
    centre = (SIDE - 1) * (0.5 + 0.5j) + LENGTH * complex(*rng.normal(0, 0.1, 2))
    turn = np.exp(2j * np.pi * rng.random())
    figure = insect_picture(sprite.figure, centre, LENGTH * log_uniform(rng, 0.8, 1.35), turn)
    return (figure[..., :3] + (1 - figure[..., 3:]) * ground).clip(0, 255).astype(np.uint8)


def _filmed(rng: Rng, picture: np.ndarray) -> np.ndarray:
    """The hornets come from sharper and more vivid photographs than the bees, which must tell nothing."""
    size = HORNET_INPUT.size
    coarse = round(size * rng.uniform(0.6, 1))
    picture = cv2.resize(cv2.resize(picture, (coarse, coarse), interpolation=cv2.INTER_AREA), (size, size))
    if rng.random() < 0.3:
        streak, end = np.zeros((9, 9), np.float32), rng.integers(-3, 4, 2)
        cv2.line(streak, (4 - end).tolist(), (4 + end).tolist(), (1,))
        picture = cv2.filter2D(picture, -1, streak / streak.sum())
    saturation = 0 if rng.random() < 0.08 else log_uniform(rng, 0.5, 1.6)
    haze = rng.uniform(0, 0.45) * (rng.random() < 0.25)
    mix = (saturation * np.eye(3) + (1 - saturation) / 3) * (1 - haze)
    gains = np.exp(rng.normal(0, 0.07 * bool(saturation), (3, 1))) * log_uniform(rng, 0.65, 1.5)
    picture = cv2.transform(picture, np.column_stack([mix, [200 * haze] * 3]) * gains)
    picture = cv2.LUT(
        picture, (255 * np.linspace(0, 1, 256) ** log_uniform(rng, 0.75, 1.35)).astype(np.uint8)
    )
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(40, 98))]
    return np.asarray(cv2.imdecode(cv2.imencode(".jpg", picture, quality)[1], cv2.IMREAD_COLOR))


def train_hornet(stills: Sequence[Still], crops: int, epochs: int, seed: int, checkpoint: Path) -> bytes:
    rng = np.random.default_rng(seed)
    tests = rng.random(len(stills)) < TESTING_SHARE
    training, testing = (
        staged_examples(
            [still for still, test in zip(stills, tests, strict=True) if test == wanted], count, rng
        )
        for wanted, count in ((False, crops), (True, round(TESTING_SHARE * crops)))
    )
    torch.manual_seed(seed)
    network = compact(HORNET_INPUT, CLASSES, places=False)
    fit(network, training, testing, Recipe(epochs, batch=128, seed=seed, bfloat16=True), checkpoint)
    return to_onnx(network, method=HORNET, **asdict(network_cost(network)))


def _hits(classifier: OnnxClassifier, known: Sequence[Subject]) -> str:
    """Of single crops, as they are boxed."""
    crops = as_crops([insect_picture(one.still.image, one.centre, one.length) for one in known])
    return f"{(hornet_evidence(crops, classifier) > HORNET_EVIDENCE).sum()} of {len(known)}"


def run(data: Path, out: Path, hold_out: Collection[str], crops: int, epochs: int, seed: int) -> list[str]:
    """Writes the model, and returns its scores on each source that was held out."""
    held, rest = held_apart(read_stills(data), hold_out)
    settings = {
        "data": fingerprint(data),
        "hold_out": hold_out,
        "crops": crops,
        "epochs": epochs,
        "seed": seed,
    }
    work = open_run(out, settings)
    model = train_hornet(rest, crops, epochs, seed, work / "checkpoint.pt")
    save(out / MODEL_FILE, model)
    classifier, lines = OnnxClassifier(HORNET, model), []
    for source in hold_out:
        own = [still for still in held if still.source == source]
        hornets, bees = (_hits(classifier, subjects(own, kind)) for kind in ("hornet", "bee"))
        lines.append(f"{source}: {hornets} hornets and {bees} bees are taken for hornets")
    return [*lines, f"model: {out / MODEL_FILE}"]

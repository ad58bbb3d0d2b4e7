"""Film a stage as one of many cameras would."""

import cv2
import numpy as np

from beepi.training.scenes.stage import SIDE, Rng, Stage, blurred, log_uniform
from beepi.vision.shrink import Shrunk

_LUMA = np.array([0.114, 0.587, 0.299])
_NO_INFRARED_FILTER = np.array([1.04, 0.88, 1.06])


def film(rng: Rng, stage: Stage) -> tuple[np.ndarray, np.ndarray]:
    """The frame and the background, as 8-bit BGR."""
    if rng.random() < 0.25:
        _bloom(rng, stage)
    response = _response(rng)
    curve = _tone_curve(rng)
    focus = log_uniform(rng, 0.25, 2.3)
    drift = np.exp(rng.normal(0, 0.15)) if rng.random() < 0.15 else 1  # exposure steps and flicker
    frame, background = (
        cv2.LUT(cv2.transform(blurred(image, focus), response * gain).clip(0, 255).astype(np.uint8), curve)
        for image, gain in ((stage.frame, 1), (stage.background, drift))
    )
    if rng.random() < 0.3:  # in-camera sharpening
        frame, background = (
            cv2.addWeighted(image, 1.7, blurred(image, 1.5), -0.7, 0) for image in (frame, background)
        )
    noise = rng.standard_normal((SIDE, SIDE), np.float32) * np.float32(log_uniform(rng, 0.3, 5))
    frame = cv2.add(frame, cv2.cvtColor(noise, cv2.COLOR_GRAY2BGR), dtype=cv2.CV_8U)
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(35, 98))]
    return np.asarray(cv2.imdecode(cv2.imencode(".jpg", frame, quality)[1], cv2.IMREAD_COLOR)), background


def _bloom(rng: Rng, stage: Stage) -> None:
    """A dirty lens spreads light, so bees are palest where the ground is brightest."""
    small = cv2.resize(stage.background, None, None, 1 / 8, 1 / 8, cv2.INTER_AREA)
    glow, share = cv2.resize(blurred(small, log_uniform(rng, 2, 10)), (SIDE, SIDE)), rng.uniform(0.15, 0.55)
    stage.frame, stage.background = (
        cv2.addWeighted(image.astype(np.float32), 1 - share, glow, share, 0)
        for image in (stage.frame, stage.background)
    )


def add_sensor_noise(rng: Rng, shrunk: Shrunk) -> None:
    """That of a large picture in poor light: the counter samples its pixels, and does not average them."""
    spread = log_uniform(rng, 0.005, 0.06) * np.ptp(np.percentile(shrunk.luma[::4, ::4], [1, 95]))
    for plane, share in ((shrunk.luma, 0.7), *((plane, rng.uniform(0.3, 1)) for plane in shrunk.chroma)):
        plane[:] = (plane + rng.normal(0.5, share * spread, plane.shape)).clip(0, 255)


def _tone_curve(rng: Rng) -> np.ndarray:
    """Many cameras crush their blacks, which makes a shadow on dark wood deep and strongly coloured."""
    black = rng.uniform(0, 0.12) if rng.random() < 0.35 else 0
    levels = ((np.linspace(0, 1, 256) - black) / (1 - black)).clip(0)
    return (255 * levels ** log_uniform(rng, 0.7, 1.3)).round().astype(np.uint8)


def _response(rng: Rng) -> np.ndarray:
    """Saturation, white balance, exposure and glare, as one matrix."""
    kind = rng.choice(["colour", "pink", "grey"], p=[0.58, 0.1, 0.32])
    saturation = {"colour": log_uniform(rng, 0.45, 1.4), "pink": rng.uniform(0.3, 0.8), "grey": 0}[kind]
    balance = np.exp(rng.normal(0, 0.06 if rng.random() < 0.7 else 0.22, 3)) if saturation else np.ones(3)
    balance *= _NO_INFRARED_FILTER if kind == "pink" else 1
    glare = rng.uniform(0, 0.55) if rng.random() < (0.7 if kind == "pink" else 0.3) else 0
    mix = (saturation * np.eye(3) + (1 - saturation) * _LUMA) * (1 - glare)
    exposure = log_uniform(rng, 0.6, 1.45) if glare or rng.random() < 0.8 else log_uniform(rng, 0.25, 0.6)
    return (
        np.column_stack([mix, 200 * glare * np.exp(rng.normal(0, 0.07 * bool(saturation), 3))])
        * balance[:, None]
        * exposure
    )

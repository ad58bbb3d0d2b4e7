"""Tests make their own clips."""

from fractions import Fraction

import av
import numpy as np


def noise(frames=24, size=(96, 64)):
    return np.random.default_rng(0).integers(60, 200, (frames, size[1], size[0], 3), np.uint8)


def flat(colour, frames=12, size=(96, 64)):
    return np.full((frames, size[1], size[0], 3), colour, np.uint8)


def write_clip(
    path, images, fps=24, codec="libx264", pix_fmt="yuv420p", ticks=None, rotation=0, mirrored=False, sound=0
):
    """`ticks` are the frames' times in frame periods; `sound` is seconds of silence as the first track."""
    options = {"movflags": "+faststart"} if path.suffix.lower() == ".mp4" else {}
    with av.open(f"file:{path}", "w", options=options) as container:
        audio = container.add_stream("aac", 8000, layout="mono") if sound else None
        video = container.add_stream(codec, fps, options={"preset": "veryfast"} if codec == "libx264" else {})
        video.codec_context.height, video.codec_context.width = images[0].shape[:2]
        video.codec_context.pix_fmt = pix_fmt
        if rotation or mirrored:
            video.set_display_rotation(rotation, hflip=mirrored)
        for tick, image in zip(ticks or range(len(images)), images, strict=True):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), format="bgr24")
            frame.pts, frame.time_base = tick, 1 / Fraction(fps)
            container.mux(video.encode(frame))
        container.mux(video.encode())
        if audio:
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * sound), np.float32), "fltp", "mono")
            silence.sample_rate, silence.pts = 8000, 0
            container.mux([*audio.encode(silence), *audio.encode()])
    return path


def cut_short(path, target=None, share=0.6):
    content = path.read_bytes()
    (target or path).write_bytes(content[: int(share * len(content))])
    return target or path

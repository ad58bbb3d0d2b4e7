"""Writes MP4 that browsers play: H.264, yuv420p, index first."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

COMMENT = "written by beepi"
"""Marks the videos that a later run may replace."""


def write_mp4(
    path: Path, images: Iterable[np.ndarray], size: tuple[int, int], fps: float, preset: str = "veryfast"
) -> None:
    """`images` are BGR, and both sides of `size` are even. Raises OSError."""
    try:
        with av.open(f"file:{path}", "w", format="mp4", options={"movflags": "+faststart"}) as container:
            container.metadata["comment"] = COMMENT
            rate = Fraction(fps).limit_denominator(1001)
            video = container.add_stream("libx264", rate, options={"preset": preset, "crf": "21"})
            video.codec_context.width, video.codec_context.height = size
            video.codec_context.pix_fmt = "yuv420p"
            for image in images:
                container.mux(video.encode(av.VideoFrame.from_ndarray(image, format="bgr24")))
            container.mux(video.encode())
    except av.FFmpegError as error:
        raise OSError(error.errno, error.strerror) from error

"""The Clips view. Only files that beepi named are served, and never through a link."""

import math
import os
import stat
from collections.abc import Iterator
from typing import BinaryIO

from flask import Blueprint, Response, abort, render_template, request
from werkzeug.datastructures import ContentRange

from beepi.records.queries import record_of_clip
from beepi.records.reading import read_only
from beepi.service.clips import list_clips, parse_name
from beepi.web.context import current_config

blueprint = Blueprint("clips", __name__)

_PER_PAGE, _PIECE_BYTES = 20, 65536


@blueprint.get("/clips")
def page() -> str:
    config = current_config()
    clips = list_clips(config.clips_dir)[::-1]
    pages = max(1, math.ceil(len(clips) / _PER_PAGE))
    names, wanted = [clip.name for clip in clips], request.args.get("clip")
    chosen = wanted if wanted in names else None
    number = names.index(chosen) // _PER_PAGE + 1 if chosen else request.args.get("page", 1, int)
    number = min(max(number, 1), pages)
    with read_only(config.database) as connection:
        shown = [
            (clip, record_of_clip(connection, clip.name))
            for clip in clips[(number - 1) * _PER_PAGE :][:_PER_PAGE]
        ]
    return render_template(
        "clips.html",
        shown=shown,
        chosen=chosen,
        is_gone=wanted and not chosen,
        number=number,
        pages=pages,
        clips=clips,
        quota_gb=config.clips.quota_gb,
    )


@blueprint.get("/clips/<name>")
def video(name: str) -> Response:
    """Not send_file, which follows links."""
    file = _open(name)
    size = os.fstat(file.fileno()).st_size
    response, (start, end) = Response(mimetype="video/mp4"), (0, size)
    response.call_on_close(file.close)
    if request.range and len(request.range.ranges) == 1:
        if not (span := request.range.range_for_length(size)):
            file.close()
            return Response(status=416, headers={"Content-Range": f"bytes */{size}"})
        start, end = span
        response.status_code, response.content_range = 206, ContentRange("bytes", start, end, size)
    response.response = _pieces(file, start, end)
    response.accept_ranges, response.content_length = "bytes", end - start
    return response


def _pieces(file: BinaryIO, start: int, end: int) -> Iterator[bytes]:
    file.seek(start)
    while piece := file.read(min(_PIECE_BYTES, end - file.tell())):
        yield piece


def _open(name: str) -> BinaryIO:
    if parse_name(name) and "\0" not in name:
        try:
            descriptor = os.open(current_config().clips_dir / name, os.O_NOFOLLOW | os.O_NONBLOCK)
        except OSError:
            pass
        else:
            if stat.S_ISREG(os.fstat(descriptor).st_mode):
                return os.fdopen(descriptor, "rb")
            os.close(descriptor)
    abort(404, "There is no such clip. The oldest are deleted to make room.")

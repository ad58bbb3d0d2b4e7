"""Sends the box's pictures and clips. Not with send_file, which follows links."""

import os
import stat
from pathlib import Path

from flask import Response, abort, request
from werkzeug.exceptions import RequestedRangeNotSatisfiable
from werkzeug.wsgi import wrap_file

_PIECE_BYTES = 65536


def send(path: Path | None, mimetype: str, if_missing: str) -> Response:
    try:
        descriptor = os.open(path or abort(404, if_missing), os.O_NOFOLLOW | os.O_NONBLOCK)
    except (OSError, ValueError):
        abort(404, if_missing)
    if not stat.S_ISREG((status := os.fstat(descriptor)).st_mode):
        os.close(descriptor)
        abort(404, if_missing)
    response = Response(
        wrap_file(request.environ, os.fdopen(descriptor, "rb"), _PIECE_BYTES), mimetype=mimetype
    )
    response.content_length, response.direct_passthrough = status.st_size, True
    try:
        response.make_conditional(request, accept_ranges=True, complete_length=status.st_size)
    except RequestedRangeNotSatisfiable:
        response.close()
        return Response(status=416, headers={"Content-Range": f"bytes */{status.st_size}"})
    return response

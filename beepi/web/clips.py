"""The Clips view. Only files that beepi named are served, and never through a link."""

import math

from flask import Blueprint, Response, render_template, request

from beepi.records.queries import record_of_clip
from beepi.records.reading import read_only
from beepi.service.clips import list_clips, parse_name
from beepi.web.context import current_config
from beepi.web.files import send

blueprint = Blueprint("clips", __name__)

_PER_PAGE = 20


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
    path = current_config().clips_dir / name if parse_name(name) else None
    return send(path, "video/mp4", "There is no such clip. The oldest are deleted to make room.")

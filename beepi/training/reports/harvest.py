"""The effect of a harvest in words, for the terminal and the page alike."""

from typing import Any

UNSORTED = (
    "warning: nothing was sorted. Every picture is where beepi harvest put it, so the model learnt only "
    "beepi's own answers. Move the wrong ones, and train again with another --out."
)


def effect_lines(effect: dict[str, Any]) -> list[str]:
    clips, gone = effect["clips"], effect["gone"]
    lines = []
    if clips:
        models = f"with {effect['model_before']} and with this model"
        lines.append(f"motions in up to {effect['seconds']} s of each clip, {models}:")
    counted = [clip for clip in clips if None not in (clip["before"], clip["after"])]
    for clip in clips:
        outcome = _change([clip]) if clip in counted else f"not counted: {clip['reason']}"
        lines.append(f"  {clip['clip']}: {outcome}")
    if len(counted) > 1:
        lines.append(f"  in all: {_change(counted)}")
    if gone:
        more = f" and {len(gone) - 1} more" if gone[1:] else ""
        lines.append(f"not counted, as no longer there: {gone[0]}{more}")
    if not clips and not gone:
        lines.append("no clips were counted: the harvest has no note of them")
    return [*lines, UNSORTED] if effect["unsorted"] else lines


def _change(clips: list[dict[str, Any]]) -> str:
    before, after = (sum(clip[when] for clip in clips) for when in ("before", "after"))
    return f"{before} before, {after} after" + (f" ({after / before - 1:+.0%})" if before else "")

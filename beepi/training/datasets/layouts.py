"""What a picture's path says: its class, its published split and its video."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from beepi.classifiers.interface import BEE, BEE_CLASSES

SPLITS = TRAINING, TESTING, VALIDATION = "training", "testing", "validation"
EARLY_LAB_BEE = "single_bee"
_SPLIT_NAMES = {"train": TRAINING, "test": TESTING, "val": VALIDATION, "valid": VALIDATION} | {
    split: split for split in SPLITS
}
_NAMED_CROP = re.compile(r"(?P<video>.+)_(?P<frame>\d+)_\d+_\d+\.\w+")


class Published(NamedTuple):
    """One of the BeePi lab's sets."""

    name: str
    classes: tuple[str, ...] = BEE_CLASSES
    splits: tuple[str, ...] = SPLITS


_PUBLISHED = {
    "bee1": Published("BEE1"),
    "bee2set": Published("BEE2Set", splits=(TRAINING, TESTING)),
    "bee2_1s": Published("BEE2_1S"),
    "bee2_2s": Published("BEE2_2S"),
    "bee3": Published("BEE3", (*BEE_CLASSES, "shadow_bee")),
    "bee4": Published("BEE4"),
}


class FiledPicture(NamedTuple):
    path: str
    folder: str
    split: str | None = None

    @property
    def label(self) -> str:
        return BEE if self.folder == EARLY_LAB_BEE else self.folder

    @property
    def moment(self) -> tuple[str, int] | None:
        """The video and frame, from a name such as VIDEO_FRAME_X_Y.png."""
        named = _NAMED_CROP.fullmatch(self.path.rpartition("/")[2])
        return (named["video"], int(named["frame"])) if named else None


def arrange(paths: Iterable[str]) -> list[FiledPicture]:
    """Each picture that lies in a class folder."""
    folders = {path: path.lower().split("/")[:-1] for path in sorted(paths)}
    in_splits = [picture for path, above in folders.items() if (picture := _in_split(path, above))]
    if 2 * len(in_splits) > len(folders):
        return in_splits
    depth = _wrappers(list(folders.values()))
    return [FiledPicture(path, above[depth]) for path, above in folders.items() if len(above) > depth]


def published_set(name: str, pictures: list[FiledPicture]) -> Published | None:
    """Known by the name of the data or of a folder in it."""
    if not pictures or not pictures[0].split:
        return None
    tops = {picture.path.partition("/")[0].lower() for picture in pictures}
    return _PUBLISHED.get(name.lower()) or (_PUBLISHED.get(tops.pop()) if len(tops) == 1 else None)


def _in_split(path: str, folders: list[str]) -> FiledPicture | None:
    """SPLIT/CLASS, CLASS/SPLIT or CLASS_SPLIT, at any depth; the deepest, as a wrapper may be `my_test`."""
    for depth, folder in reversed(list(enumerate(folders))):
        prefix, _, suffix = folder.rpartition("_")
        if suffix in _SPLIT_NAMES and (prefix or len(folders) > 1):
            beside = folders[depth + 1] if depth + 1 < len(folders) else folders[depth - 1]
            return FiledPicture(path, prefix or beside, _SPLIT_NAMES[suffix])
    return None


def _wrappers(folders: list[list[str]]) -> int:
    """How many folders lie round the class folders, as in most archives."""
    depth = 0
    while len(names := {above[depth] for above in folders if len(above) > depth}) == 1:
        if names & {*BEE_CLASSES, EARLY_LAB_BEE} or all(len(above) <= depth + 1 for above in folders):
            break
        depth += 1
    return depth

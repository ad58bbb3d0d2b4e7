"""Read stills with boxes: folders of pictures, each folder with a boxes.csv."""

import csv
import logging
import math
import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from beepi.errors import DataError
from beepi.training.pictures import decode_image
from beepi.vision.hornet_crops import HORNET

BOXES_FILE = "boxes.csv"
COLUMNS = ("file", "label", "x0", "y0", "x1", "y1")
BEE_LABELS = {"bee", "drone", "queen", "worker", "honeybee"}
CLUSTER_LABEL = "bees"
HEADER_LINES = 20
SMALLEST_BOX = 6
HORNET_IN_BEES = 1.8
SPARSE_SHARE = 0.04

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Still:
    source: str
    image: np.ndarray
    bees: np.ndarray
    """One x0, y0, x1, y1 row per bee."""
    others: np.ndarray
    """The same for what is boxed and is no bee, such as a hornet."""
    hornets: np.ndarray = field(default_factory=lambda: np.empty((0, 4), int))

    @property
    def is_sparse(self) -> bool:
        """With more of it boxed, there will be unboxed bees too."""
        boxed = (box_lengths(np.concatenate([self.bees, self.others])) ** 2).sum()
        return bool(boxed < SPARSE_SHARE * self.image[..., 0].size)

    @property
    def bee_length(self) -> float:
        if len(self.bees):
            return float(np.median(box_lengths(self.bees)))
        return float(np.median(box_lengths(self.others))) / HORNET_IN_BEES if len(self.others) else 40.0


def box_lengths(boxes: np.ndarray) -> np.ndarray:
    return (boxes[:, 2:] - boxes[:, :2]).max(axis=1)


def read_image(path: Path) -> np.ndarray | None:
    try:
        return decode_image(path.read_bytes())
    except OSError:
        return None


def box_tables(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.name.lower() == BOXES_FILE)


def read_stills(folder: Path) -> list[Still]:
    """Each folder with a boxes.csv is one source."""
    stills = []
    labels: Counter[str] = Counter()
    for table in box_tables(folder):
        for path, rows in _read_boxes(table).items():
            image = read_image(path)
            if image is None:
                log.warning("%s: not a readable image; passed over", path)
                continue
            labels.update(label for label, _ in rows)
            bees = [box for label, box in rows if label in BEE_LABELS]
            others = [box for label, box in rows if label not in {*BEE_LABELS, CLUSTER_LABEL}]
            hornets = [box for label, box in rows if label == HORNET]
            stills.append(
                Still(table.parent.name, image, *(_inside(b, image) for b in (bees, others, hornets)))
            )
    if no_bees := sorted(labels.keys() - {*BEE_LABELS, CLUSTER_LABEL}):
        log.info("labels taken for no bee: %s", ", ".join(f"{label} ({labels[label]})" for label in no_bees))
    if not any(len(still.bees) for still in stills):
        raise DataError(f"{folder}: no readable picture has a box labelled bee in a {BOXES_FILE}")
    return stills


def held_apart(stills: list[Still], sources: Collection[str]) -> tuple[list[Still], list[Still]]:
    """The stills of those sources, and the rest."""
    known = {still.source for still in stills}
    if unknown := set(sources) - known:
        raise DataError(
            f"no stills named {', '.join(sorted(unknown))} to hold out; there are {', '.join(sorted(known))}"
        )
    held = [still for still in stills if still.source in sources]
    return held, [still for still in stills if still.source not in sources]


def _inside(boxes: list[list[float]], image: np.ndarray) -> np.ndarray:
    clipped = (
        np.sort(np.reshape(boxes, (-1, 2, 2)), axis=1)
        .reshape(-1, 4)
        .clip(0, image.shape[1::-1] * 2)
        .round()
        .astype(int)
    )
    return clipped[(clipped[:, 2:] - clipped[:, :2]).min(axis=1) >= SMALLEST_BOX]


def _read_boxes(table: Path) -> dict[Path, list[tuple[str, list[float]]]]:
    try:
        lines = table.read_text("utf-8-sig").splitlines(keepends=True)
        start, separator, header = _find_header(table, lines)
        reader = csv.reader(lines[start:], delimiter=separator)
        rows = [(start + reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except (UnicodeDecodeError, csv.Error) as error:
        raise DataError(f"{table}: cannot be read; save it as CSV in UTF-8") from error
    files = {_folded(path.relative_to(table.parent).as_posix()): path for path in table.parent.rglob("*")}
    boxes = defaultdict(list)
    for line, row in rows:
        if not any(row):
            continue
        try:
            name, label, *corners = (row[header.index(column)] for column in COLUMNS)
            box = [_number(corner, separator) for corner in corners]
            if not (name and label and all(map(math.isfinite, box))) or any(row[len(header) :]):
                raise ValueError
        except DataError as error:
            raise DataError(f"{table}, line {line}: {error}") from error
        except (IndexError, ValueError) as error:
            problem = f"expected a file, a label and four numbers, not {separator.join(row)[:100]!r}"
            raise DataError(f"{table}, line {line}: {problem}") from error
        path = table.parent / name
        path = path if os.path.lexists(path) else files.get(_folded(name), path)
        boxes[path].append((re.sub(r"[\W_]", "", _folded(label)), box))
    return boxes


def _find_header(table: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    """Its line number, separator and names. A spreadsheet may put a title above it."""
    for number, line in enumerate(lines[:HEADER_LINES], 1):
        for separator in ",;\t":
            names = [name.strip().lower() for name in next(csv.reader([line], delimiter=separator))]
            if all(names.count(column) == 1 for column in COLUMNS):
                return number, separator, names
    raise DataError(f"{table}: a line at the top must name the columns {','.join(COLUMNS)}")


def _number(text: str, separator: str) -> float:
    """Commas between columns imply a decimal point, and semicolons a decimal comma. Tabs imply neither."""
    grouped = re.fullmatch(r"[-+]?[1-9]\d?([.,])\d{3}", text)
    if grouped and separator + grouped[1] not in (",.", ";,"):
        whole = text.replace(grouped[1], "")
        raise DataError(f"{text} could be {whole} or a decimal; write whole pixels, with no thousands mark")
    return float(text.replace(",", "."))


def _folded(text: str) -> str:
    """Windows and macOS find a file in any letter case, and each writes folders or accents its own way."""
    return unicodedata.normalize("NFKC", text).casefold().replace("\\", "/")

"""What came of a harvest: how much the user corrected, and how the counts of their clips changed."""

import logging
import os
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from beepi.classifiers import Classifier
from beepi.counting.analyser import Analyser
from beepi.counting.harvest_note import NOTE_FILE, HarvestedClip, crop_key, parse_note
from beepi.errors import SourceError, UsageError
from beepi.records.record import Measurement
from beepi.sources.folders import as_text
from beepi.sources.video_file import VideoFile
from beepi.training.datasets.files import contents
from beepi.training.datasets.image_cache import ImageCache
from beepi.vision.view import View

MOST_CLIPS, MOST_SECONDS = 6, 30

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Harvest:
    clips: list[HarvestedClip]
    unsorted: bool
    """Every picture is known to lie where harvesting put it."""

    @classmethod
    def read(cls, data: Path, image_cache: ImageCache) -> "Harvest":
        notes = contents(data, lambda name: name.name == NOTE_FILE)
        clips = [clip for name, content in notes for clip in parse_note(content, data / name).values()]
        filed = {key: label for clip in clips for key, label in clip.filed.items()}
        scenes = image_cache.scenes
        return cls(
            clips,
            all(
                name in scenes and filed.get(crop_key(scenes[name])) == PurePosixPath(name).parent.name
                for name in image_cache.pictures
            ),
        )

    def effect(self, before: Classifier, after: Classifier) -> dict[str, Any]:
        """For the report. Takes a bounded time, however much was harvested."""
        # Path.is_file raises for a folder that may not be read.
        gone = [clip for clip in self.clips if not os.path.isfile(clip.path)]  # noqa: PTH113
        there = [clip for clip in self.clips if clip not in gone]
        rows = np.linspace(0, len(there) - 1, min(len(there), MOST_CLIPS)).round().astype(int)
        return {
            "unsorted": self.unsorted,
            "model_before": before.name,
            "seconds": MOST_SECONDS,
            "clips": [_recount(there[row], before, after) for row in rows],
            "gone": [as_text(clip.path) for clip in gone],
        }


def _recount(clip: HarvestedClip, before: Classifier, after: Classifier) -> dict[str, Any]:
    video = VideoFile(clip.path, clip.fps, seconds=MOST_SECONDS)
    log.info("counting %s with both models", video.name)
    old, new = (_measure(video, clip, classifier) for classifier in (before, after))
    return {
        "clip": video.name,
        "before": old.motions,
        "after": new.motions,
        "reason": new.reason or old.reason,
    }


def _measure(video: VideoFile, clip: HarvestedClip, classifier: Classifier) -> Measurement:
    analyser = Analyser(View.parse(clip.bee_length, mask=clip.mask), classifier=classifier)
    try:
        return analyser.analyse(video)
    except (SourceError, UsageError) as error:
        return analyser.failure(video.name, error)

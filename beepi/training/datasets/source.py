"""The data that the user named, in whatever form, as a data set for any input."""

import tempfile
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from beepi.classifiers import InputSpec
from beepi.errors import UsageError
from beepi.training.dataset import Dataset
from beepi.training.datasets.class_folders import class_folder_dataset, short_name
from beepi.training.datasets.files import fingerprint, unpack
from beepi.training.datasets.image_cache import ImageCache, open_image_cache
from beepi.training.datasets.simulated import simulated_dataset
from beepi.training.harvest_effect import Harvest
from beepi.training.interface import TrainingSettings
from beepi.training.run_folder import make_folder
from beepi.training.scenes.dataset import staged_dataset
from beepi.training.stills import box_tables

LARGEST_INPUT = 64  # of any method; the lab's 150 px crops would take gigabytes at full size


class DataSource:
    """Reads nothing until asked, and remembers the last data set for the next method."""

    def __init__(self, settings: TrainingSettings) -> None:
        self._settings = settings
        self._last: tuple[InputSpec, Dataset] | None = None
        self.fingerprint = fingerprint(settings.data) if settings.data else "simulated"

    @cached_property
    def harvest(self) -> Harvest | None:
        data, image_cache = self._settings.data, self._image_cache
        return Harvest.read(data, image_cache) if data and image_cache and image_cache.scenes else None

    @property
    def has_backgrounds(self) -> bool:
        return self._image_cache is None or self.harvest is not None

    def dataset(self, spec: InputSpec) -> Dataset:
        if self._last is None or self._last[0] != spec:
            self._last = None  # so that two are never in memory
            self._last = spec, self._load(spec)
        return self._last[1]

    @cached_property
    def _image_cache(self) -> ImageCache | None:
        data, cache = self._settings.data, self._settings.cache
        if data is None or (data.is_dir() and box_tables(data)):
            return None
        kept = make_folder(cache) / f"pictures-{self.fingerprint}.npz" if cache else None
        return open_image_cache(data, LARGEST_INPUT, kept)

    def _load(self, spec: InputSpec) -> Dataset:
        settings, data = self._settings, self._settings.data
        if data and self._image_cache:
            if settings.hold_out:
                raise UsageError("--hold-out is for stills with boxes, and the data is class folders")
            return class_folder_dataset(data, self._image_cache, spec, settings)
        if settings.without_classes:
            raise UsageError("--without-class is for class folders")
        if data is None:
            return simulated_dataset(spec, settings)
        if data.is_dir():
            return replace(staged_dataset(data, spec, settings), name=short_name(data))
        with tempfile.TemporaryDirectory(prefix="beepi-") as folder:
            stills = unpack(data, Path(folder) / short_name(data))
            return replace(staged_dataset(stills, spec, settings), name=short_name(data))

"""One training run, from data to a model file and its report."""

import json
import logging
import os
import time
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from beepi.classifiers import Classifier, InputSpec, load_classifier
from beepi.classifiers.interface import BEE
from beepi.classifiers.loading import DEFAULT_MODEL, MODEL_FILE
from beepi.classifiers.onnx_model import OnnxClassifier
from beepi.errors import DataError, UsageError
from beepi.training.dataset import Dataset, Examples
from beepi.training.datasets.source import DataSource
from beepi.training.interface import BOOSTED, GROWN, SUBSETS, TrainingSettings
from beepi.training.methods import FINE_TUNING, IMITATING, METHODS, POOLING, Method, check_method
from beepi.training.reports.report import Report
from beepi.training.run_folder import kept, make_folder, open_run, save

REPORT_FILE, PAGE_FILE = "report.json", "report.html"
SCENE_POOL = "rrf", "scn"
MOST_MEMBERS = 8

log = logging.getLogger(__name__)


def prepare_run(name: str, settings: TrainingSettings, out: Path, source: DataSource) -> Path:
    """Refuse what cannot work before any slow step, and return the folder for work in progress."""
    check_method(name)
    if name != FINE_TUNING and settings.start_from not in (None, "none"):
        raise UsageError(f"--start-from is for {FINE_TUNING}, not {name}")
    if settings.imitate and name != IMITATING:
        raise UsageError(f"--imitate is for {IMITATING}, not {name}")
    for folder in filter(None, (out, settings.cache)):
        if settings.data and folder.resolve().is_relative_to(settings.data.resolve()):
            raise UsageError(f"{folder}: lies inside the data; choose a folder outside {settings.data}")
    known = {"method": name, **asdict(settings), "data": source.fingerprint, "cache": None}
    if imitated := known.pop("imitate"):  # runs that 0.1.0 began have no such key
        known["imitate"] = load_classifier(imitated).sha256
    if members := _trained_members(_pool(name, settings, source)):
        known["pool"] = [member.sha256 for member in members]  # a retrained member makes it another run
    work = open_run(out, known)
    if settings.cache:
        make_folder(settings.cache)
    return work


def run_method(name: str, settings: TrainingSettings, out: Path, source: DataSource | None = None) -> Report:
    source = source or DataSource(settings)
    work = prepare_run(name, settings, out, source)
    finished = kept(out / REPORT_FILE, lambda file: Report(**json.load(file)))
    if finished and (out / MODEL_FILE).is_file():
        log.info("%s: this run is already finished", out)
        return finished
    method, harvest = METHODS[name](), source.harvest
    start_from = settings.start_from or (DEFAULT_MODEL if name == FINE_TUNING and harvest else "none")
    before = None if start_from == "none" else load_classifier(start_from)
    settings = replace(
        settings, start_from=start_from if before else None, pool=_pool(name, settings, source)
    )
    dataset = _dataset(method, settings, source, before)

    started, cpu_started = time.monotonic(), _cpu_seconds()
    trained = method.train(dataset, settings, work)
    seconds, cpu_seconds = time.monotonic() - started, _cpu_seconds() - cpu_started
    confusion = _confusion(OnnxClassifier(name, trained.export()), dataset.validation)
    model = trained.export(
        method=name,
        data=dataset.name,
        protocol=settings.protocol,
        validation_accuracy=_accuracy(confusion),
        parameters=trained.parameters,
        operations=trained.operations,
    )
    save(out / MODEL_FILE, model)
    effect = None
    if harvest and BEE in dataset.classes:
        effect = harvest.effect(before or load_classifier(DEFAULT_MODEL), OnnxClassifier(name, model))
    report = Report(
        method=name,
        data=dataset.name,
        origin=dataset.origin,
        simulated=dataset.simulated,
        protocol=settings.protocol,
        seed=settings.seed,
        input=asdict(dataset.input),
        classes=list(dataset.classes),
        examples=_sizes(dataset),
        validation_accuracy=_accuracy(confusion),
        validation_accuracy_before=_accuracy(_confusion(before, dataset.validation)) if before else None,
        confusion=confusion.tolist(),
        model_bytes=len(model),
        parameters=int(trained.parameters),
        operations=int(trained.operations),
        seconds=round(seconds, 1),
        cpu_seconds=round(cpu_seconds, 1),
        details=trained.details,
        harvest=effect,
    )
    _write(report, out)
    return report


def _pool(name: str, settings: TrainingSettings, source: DataSource) -> tuple[str, ...]:
    if name != POOLING:
        return ()
    return settings.pool or (SCENE_POOL if source.has_backgrounds else ())


def _trained_members(names: tuple[str, ...]) -> list[Classifier]:
    """None where the pool is to be grown."""
    if not names or (len(names) == 1 and names[0] in GROWN):
        return []
    if set(names) & set(GROWN) or not 2 <= len(names) <= MOST_MEMBERS:
        raise UsageError(
            f"give --pool {SUBSETS}, --pool {BOOSTED}, or 2 to {MOST_MEMBERS} times --pool MODEL"
        )
    members: list[Classifier] = [load_classifier(name) for name in names]
    if len({member.sha256 for member in members}) < len(members):
        raise UsageError("--pool names one model twice")
    if len({member.input for member in members}) > 1:
        raise UsageError("the models of a pool must all take the same input; `beepi models` shows it")
    return members


def _write(report: Report, out: Path) -> None:
    from beepi.training.reports.page import page  # matplotlib is slow to load, and a finished run needs none

    save(out / PAGE_FILE, page([report]))
    save(out / REPORT_FILE, report.to_json())  # last, as it marks the run finished


def _dataset(
    method: Method, settings: TrainingSettings, source: DataSource, before: Classifier | None
) -> Dataset:
    given = [before] if before else _trained_members(settings.pool)
    spec = (
        given[0].input if given else method.input or InputSpec("scene" if source.has_backgrounds else "rgb")
    )
    if settings.span not in (None, spec.span):
        if given or spec.layout == "scene":
            raise UsageError(f"--span cannot be set: this model's crops are {spec.span:g} bee lengths wide")
        spec = replace(spec, span=settings.span or spec.span)
    dataset = source.dataset(spec)
    if before and before.classes != dataset.classes:
        raise DataError(f"{before.name} has the classes {before.classes}, and the data has {dataset.classes}")
    sizes = ", ".join(f"{size} for {split}" for split, size in _sizes(dataset).items())
    log.info("%s: %d classes; %s. %s", dataset.name, len(dataset.classes), sizes, dataset.origin)
    return dataset


def _sizes(dataset: Dataset) -> dict[str, int]:
    return {split: getattr(dataset, split).size for split in ("training", "testing", "validation")}


def _confusion(classifier: Classifier, examples: Examples) -> np.ndarray:
    counts = np.zeros((len(classifier.classes),) * 2, int)
    np.add.at(counts, (examples.labels, classifier.classify(examples.crops).probabilities.argmax(axis=1)), 1)
    return counts


def _accuracy(confusion: np.ndarray) -> float:
    return round(float(confusion.trace() / confusion.sum()), 4)


def _cpu_seconds() -> float:
    """With that of finished workers."""
    return sum(os.times()[:4])

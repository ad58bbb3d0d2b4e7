import json
import multiprocessing
import os
import runpy
from dataclasses import fields, replace
from pathlib import Path

import pytest
from click.testing import CliRunner
from support.command import beepi, printed_records
from support.pictures import fill

from beepi.classifiers import InputSpec, load_classifier
from beepi.classifiers.loading import SHIPPED
from beepi.cli.train import train
from beepi.errors import DataError, UsageError
from beepi.training import compare, methods
from beepi.training.datasets.source import DataSource
from beepi.training.forests.trees import load_trees
from beepi.training.interface import TrainingSettings
from beepi.training.long_steps import map_on_all_cores
from beepi.training.networks.loop import load_state
from beepi.training.reports.page import page
from beepi.training.run import run_method
from beepi.training.run_folder import remembered

CLASSES = ("bee", "no_bee", "shadow_bee")
SCRIPT = Path(__file__).parents[2] / "scripts" / "train.py"


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    data = fill(tmp_path_factory.mktemp("crops"), CLASSES)
    return TrainingSettings(data, cache=tmp_path_factory.mktemp("cache"), span=1.25)


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("run")


@pytest.fixture(scope="module")
def report(settings, out):
    return run_method("rfc", settings, out)


def test_the_report_and_the_model_say_the_same(report, out):
    written, model = json.loads((out / "report.json").read_text()), load_classifier(out)
    confusion = written["confusion"]
    assert sum(map(sum, confusion)) == written["examples"]["validation"]
    assert written["validation_accuracy"] == sum(confusion[i][i] for i in range(3)) / sum(map(sum, confusion))
    for key in ("method", "data", "protocol", "validation_accuracy", "parameters", "operations", "classes"):
        assert model.description[key] == written[key]
    assert (model.input, written["model_bytes"]) == (
        InputSpec("rgb", 64, 1.25),
        (out / "model.onnx").stat().st_size,
    )


def test_a_three_class_64_pixel_model_counts_at_once(report, out, hive_clip):
    [record] = printed_records(beepi("count", hive_clip, "--json", "--bee-length", 40, "--model", out))
    assert (record["status"], record["model_sha256"]) == ("ok", load_classifier(out).sha256)


def test_a_finished_run_loads_no_data(report, settings, out, monkeypatch):
    monkeypatch.delattr(DataSource, "dataset")
    assert run_method("rfc", replace(settings, cache=None), out).to_json() == report.to_json()


def test_what_cannot_work_is_refused_before_loading(report, settings, out, tmp_path, monkeypatch):
    monkeypatch.delattr(DataSource, "dataset")
    (tmp_path / "mine.onnx").touch()
    for method, changes, folder, cause in (
        ("rfc", {"seed": 1}, out, "other settings"),
        ("rfc", {}, tmp_path, "already holds"),
        ("rfc", {}, SHIPPED, "shipped"),
        ("rfc", {}, SHIPPED / "new", "shipped"),
        ("rfc", {}, settings.data / "run", "inside the data"),
        ("rfc", {"start_from": "scn"}, tmp_path / "a", "--start-from is for scn"),
        ("scn", {"start_from": "scn"}, tmp_path / "a", "--span cannot be set"),
        ("forest", {}, tmp_path / "a", "no such method; use hql"),
    ):
        with pytest.raises(UsageError, match=cause):
            run_method(method, replace(settings, **changes), folder)


def test_mended_data_can_go_into_the_folder_of_a_run_that_never_began(tmp_path):
    settings = TrainingSettings(fill(tmp_path / "crops", ["bee"]))
    with pytest.raises(DataError):
        run_method("rf", settings, tmp_path / "run")
    fill(settings.data, CLASSES)
    assert run_method("rf", settings, tmp_path / "run").classes == list(CLASSES)


def test_the_page_has_its_pictures_and_grid_and_escapes_names(report):
    details = {"curve": [0.5, 0.75], "grid": [{"learning_rate": 0.125}], "<b>": {"<i>": ["<u>"]}}
    odd = replace(report, data="<script>", classes=["$\\x$", "b", "c"], details=details)
    html = page([odd]).decode()
    assert (html.count("data:image/png"), "<th>learning rate</th>" in html, "<td>0.125</td>" in html) == (
        2,
        True,
        True,
    )
    assert [tag for tag in ("<script>", "<b>", "<i>", "<u>") if tag in html] == []


def test_the_command_offers_every_setting_and_names_every_method():
    assert {field.name for field in fields(TrainingSettings)} <= {option.name for option in train.params}
    assert set(methods.METHODS) <= set(train.help.replace(",", " ").split())


def test_ctrl_c_says_how_to_go_on(settings, tmp_path, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setitem(methods.METHODS, "rf", lambda: methods.Method(None, interrupted))
    result = CliRunner().invoke(train, ["rf", "--data", str(settings.data), "--out", str(tmp_path)])
    assert (result.exit_code, "run the same command again" in result.stderr) == (130, True)


def test_a_method_that_cannot_take_the_data_is_left_out_unless_it_was_named(
    settings, tmp_path, monkeypatch, caplog
):
    monkeypatch.setattr(compare, "METHODS", {name: methods.METHODS[name] for name in ("rfc", "rrf")})
    options = {"data": settings.data}
    assert "| rfc " in compare.compare_methods([], ["honest"], options, tmp_path)
    assert "rrf is left out: rrf needs the classes" in caplog.text
    with pytest.raises(DataError, match="rrf needs the classes"):
        compare.compare_methods(["rfc", "rrf"], ["honest"], options, tmp_path)


@pytest.mark.parametrize("damage", [b"", b"[1, ", b"PK\3\4", b"\xff" * 99])
def test_kept_work_that_is_damaged_is_done_again(damage, tmp_path):
    (path := tmp_path / "kept").write_bytes(damage)
    assert (load_state(path), load_trees(path)) == ({}, [])
    assert remembered(path, lambda: (1, 2)) == remembered(path, pytest.fail) == [1, 2]


def test_workers_are_as_many_as_the_cores_that_may_be_used(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0})
    monkeypatch.setattr(os, "cpu_count", lambda: 4)
    before = len(multiprocessing.active_children())
    counts = {len(multiprocessing.active_children()) - before for _ in map_on_all_cores(abs, range(4))}
    assert counts == {1}


def test_the_script_compares_methods_and_marks_simulated_figures(tmp_path):
    options = ["--methods", "rf,greedy", "--protocol", "both", "--crops", "100", "--out", str(tmp_path)]
    result = CliRunner().invoke(runpy.run_path(str(SCRIPT))["main"], options, catch_exceptions=False)
    rows = [line.replace("|", " ").split()[:2] for line in result.stdout.splitlines() if line.startswith("|")]
    assert rows[2:] == [[method, protocol] for method in ("rf", "greedy") for protocol in ("honest", "paper")]
    assert "Accuracy (simulated)" in result.stdout
    assert "not accuracy on bees" in (tmp_path / "comparison.html").read_text()
    assert load_classifier(tmp_path / "rf@paper").description["data"] == "simulated"

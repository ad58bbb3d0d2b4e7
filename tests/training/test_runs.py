import json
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
from beepi.training import methods
from beepi.training.datasets.source import DataSource
from beepi.training.interface import TrainingSettings
from beepi.training.reports.page import page
from beepi.training.run import run_method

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


def test_the_script_compares_methods_and_marks_simulated_figures(tmp_path):
    options = ["--methods", "rf,greedy", "--protocol", "both", "--crops", "100", "--out", str(tmp_path)]
    result = CliRunner().invoke(runpy.run_path(str(SCRIPT))["main"], options, catch_exceptions=False)
    rows = [line.replace("|", " ").split()[:2] for line in result.stdout.splitlines() if line.startswith("|")]
    assert rows[2:] == [[method, protocol] for method in ("rf", "greedy") for protocol in ("honest", "paper")]
    assert "Accuracy (simulated)" in result.stdout
    assert "not accuracy on bees" in (tmp_path / "comparison.html").read_text()
    assert load_classifier(tmp_path / "rf@paper").description["data"] == "simulated"

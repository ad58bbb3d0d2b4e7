import re
import shlex
from dataclasses import fields

import pytest
from support.manual import ROOT, blocks, check_usage, commands

from beepi.cli import app
from beepi.config.file import Config, load_config
from beepi.config.hive_settings import HiveSettings
from beepi.config.hives import read_hives
from beepi.config.section import known_keys
from beepi.records.record import Record
from beepi.vision.view import View

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def missing_from(page, names):
    text = (ROOT / "docs" / page).read_text()
    return [name for name in names if f"`{name}`" not in text]


def test_every_command_and_option_has_help_and_is_in_the_manual():
    manual = "".join(page.read_text() for page in PAGES)
    flags = set(re.findall(r"--[\w-]+", manual))
    for name, command in app.commands.items():
        assert command.help and f"beepi {name}" in manual
        for option in command.params:
            assert option.param_type_name == "argument" or option.help, option.name
            assert {flag for flag in option.opts if flag.startswith("--")} - flags == set()


def test_every_make_target_is_in_the_manual():
    targets = re.findall(r"^([a-z-]+):.*## ", (ROOT / "Makefile").read_text(), re.MULTILINE)
    mentioned = re.findall(r"\bmake ([a-z-]+)", "".join(page.read_text() for page in PAGES))
    assert "test" in targets and set(targets) - {"help", "install", *mentioned} == set()


def test_every_example_of_a_command_is_one_that_it_takes():
    lines = [line.removeprefix("sudo ") for page in PAGES for line in commands(page)]
    examples = [re.split(r" [|>&]", line)[0] for line in lines if line.startswith("beepi ")]
    assert examples
    for example in examples:
        filled_in = re.sub(r"\$\w+", "", example).replace("PROTOCOL", "paper")
        check_usage(shlex.split(filled_in)[1:])


def test_every_example_of_a_settings_file_loads(tmp_path):
    examples = [example for page in PAGES for example in blocks(page, "toml")]
    examples = [example for example in examples if "[[inputs." not in example]  # Telegraf's
    assert examples
    for example in examples:
        (file := tmp_path / "example.toml").write_text(example)
        assert read_hives(file, HiveSettings(View())) if "[hives." in example else load_config(file)


def test_every_key_of_the_record_is_explained():
    assert missing_from("record.md", [field.name for field in fields(Record)]) == []


def test_every_key_of_the_configuration_is_explained():
    keys = list(known_keys(Config))
    sections = {key.partition(".")[0] for key in keys if "." in key}
    manual = "".join(page.read_text() for page in PAGES)
    assert [key for key in keys if key not in sections and f"`{key}`" not in manual] == []


def test_the_example_configuration_loads_with_every_line_switched_on(tmp_path):
    example = (ROOT / "systemd" / "beepi.toml").read_text()
    (tmp_path / "beepi.toml").write_text(re.sub(r"^# (?=\[|\w+ =)", "", example, flags=re.MULTILINE))
    config = load_config(tmp_path / "beepi.toml")
    assert config.mqtt and config.power and config.view.build().entrance


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "models" / "README.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"

"""Every command that writes a file replaces only its own output of that kind."""

import shutil
import subprocess
import sys

import pytest
from support.command import a_record, beepi

from beepi.counting.outputs import Outputs, check_request
from beepi.errors import UsageError
from beepi.records.store import Store
from beepi.system.files import draft_of, write_whole

LINE = "--bee-length", 40, "--entrance", "130,110,510,110", "--hive-side", "top"


@pytest.fixture(scope="module")
def files(hive_clip, tmp_path_factory):
    """One file of each kind, named after the option that may replace it, and some that none may."""
    folder = tmp_path_factory.mktemp("files")
    outputs = [part for name in ("motions", "passages", "annotate") for part in (f"--{name}", name)]
    assert beepi("count", hive_clip, *LINE, *outputs, "--db", "database", cwd=folder).returncode == 0
    assert beepi("export", "--db", "database", "--out", "export", cwd=folder).returncode == 0
    shutil.copy(hive_clip, folder / "footage")
    (folder / "without-index").write_bytes(hive_clip.read_bytes()[:30_000])
    (folder / "settings").write_text("[hives.a]\nfps = 30\n")
    (folder / "own-counts").write_text("frame,x,y\n1,2,3\n")
    (folder / "with-notes").write_text((folder / "motions").read_text().replace("\n", ",note\n"))
    return folder


@pytest.mark.parametrize("option", ["motions", "passages", "annotate"])
def test_a_count_replaces_only_its_own_output_of_that_kind(files, hive_clip, option):
    for file in files.iterdir():
        request = [hive_clip], None, Outputs(**{option: file}), None
        if file.name == option:
            check_request(*request)
        else:
            with pytest.raises(UsageError, match="choose another name"):
                check_request(*request)


def test_an_export_replaces_only_an_export(files):
    for file in files.iterdir():
        before = file.read_bytes()
        result = beepi("export", "--db", files / "database", "--out", file)
        assert (result.returncode, file.read_bytes()) == (0 if file.name == "export" else 2, before)


def test_an_export_replaces_one_of_any_layout(files, tmp_path):
    for options in ("", "--by day", "--format jsonl", "--format lab-clips", "--timezone UTC", ""):
        command = "export", "--db", files / "database", *options.split()
        assert beepi(*command, "--out", tmp_path / "out").returncode == 0
        assert (tmp_path / "out").read_text() == beepi(*command).stdout


def test_the_demo_stays_out_of_a_real_hives_database(tmp_path):
    with Store(tmp_path / "beepi.db") as store:
        store.add(a_record(hive="garden"))
    result = beepi("demo", "--out", tmp_path)
    assert (result.returncode, "not a demo's database" in result.stderr) == (2, True)


def test_the_next_writer_clears_a_killed_writers_draft_and_spares_a_live_one(tmp_path):
    killed = "import os, sys; from beepi.system.files import *\nwith draft_of(Path(sys.argv[1])): os._exit(9)"
    subprocess.run([sys.executable, "-c", killed, tmp_path / "a"])
    (abandoned,) = tmp_path.iterdir()
    with draft_of(tmp_path / "b") as draft:
        draft.write_text("b")
        write_whole(tmp_path / "c", "c")
        assert not abandoned.exists()
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"b": "b", "c": "c"}

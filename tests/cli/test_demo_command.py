import os
import pty
import subprocess
from urllib.request import urlopen

from support.command import BEEPI, beepi, database_rows

from beepi.config.file import load_config


def test_the_demo_owns_up_leaves_its_files_and_can_run_again(tmp_path):
    folder, sizes = tmp_path / "demo", []
    for _ in range(2):
        result = beepi("demo", "--seconds", 2, cwd=tmp_path)
        assert (result.returncode, "simulated" in result.stdout, "Truth" in result.stdout) == (0, True, True)
        assert "beepi serve --config demo/beepi.toml" in result.stdout
        sizes.append(len(rows := database_rows(folder / "beepi.db")))
    assert {path.name for path in folder.iterdir()} == {
        "annotated.mp4",
        "beepi.db",
        "beepi.toml",
        "clips",
        "unsaved",
        "hive.mp4",
    }
    assert sizes[1] == sizes[0] + 1
    assert ({row["source"] for row in rows}, len({row["hive"] for row in rows})) == ({"simulated"}, 3)
    assert rows[-1]["motions"] > 0 and (folder / "clips" / rows[-1]["clip"]).exists()
    assert load_config(folder / "beepi.toml").view.build().entrance


def test_on_a_terminal_the_demo_serves_its_page(tmp_path):
    ours, theirs = pty.openpty()
    command = [*BEEPI, "demo", "--seconds", "1"]
    with (
        subprocess.Popen(command, cwd=tmp_path, stdin=theirs, stdout=theirs) as demo,
        os.fdopen(ours) as terminal,
    ):
        os.close(theirs)
        try:
            address = next(line for line in terminal if "The page is at" in line).split()[4]
            with urlopen(address) as response:
                assert b"demo-meadow" in response.read()
        finally:
            demo.terminate()
            demo.wait()
    assert demo.returncode == 0

"""The installer under a scratch root. pip and the system's commands are stand-ins that keep a log."""

import json
import os
import re
import shlex
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from support.broker import wait_until

from beepi.config.file import load_config
from beepi.config.saving import save_view
from beepi.records.store import Store
from beepi.sources.pi_stack import OLDEST_PICAMERA2

ROOT = Path(__file__).parents[2]
UNITS = "beepi.service beepi-halt.path beepi-web.service"

# Fails once, sending any SIGNAL, at the first command that starts with the words in the file `fail`.
STEP = """
echo "$*" >> "$TRIAL/log"
if [ "$1" = setpriv ]; then  # its command runs, as the tests' own user
    while [ "$1" != setsid ]; do shift; done
    exec "$@"
fi
[ -e "$TRIAL/fail" ] || exit 0
case "$*" in "$(cat "$TRIAL/fail")"*) ;; *) exit 0 ;; esac
rm "$TRIAL/fail"
[ -z "$SIGNAL" ] || kill -s "$SIGNAL" 0
exit 1
"""
PYTHON = f"""
case "$*" in
    *"-m venv --system-site-packages"*)
        for venv; do :; done
        mkdir "$venv/bin"
        for name in pip python beepi; do
            printf '#!/bin/sh\\nexec step %s "$@"\\n' $name > "$venv/bin/$name"
            chmod +x "$venv/bin/$name"
        done ;;
    *numpy*) echo "$NUMPY" ;;
    *) exec {shlex.quote(sys.executable)} "$@" ;;
esac
"""


class Box:
    def __init__(self, folder):
        self.folder, self.root = folder, folder / "scratch root"
        (folder / "bin").mkdir()
        (self.root / "etc").mkdir(parents=True)
        (self.root / "etc/rpi-issue").touch()
        self.current, self.config = self.root / "opt/beepi/current", self.root / "etc/beepi/beepi.toml"
        self.password = self.root / "etc/beepi/mqtt-password"
        self.program("step", STEP)
        self.program("apt-python", PYTHON)
        self.program(
            "getent",
            'case "$2" in video | i2c) ;; render) exit 2 ;; *) grep -qs ^useradd "$TRIAL/log" ;; esac',
        )

    def program(self, name, text):
        (self.folder / "bin" / name).write_text(f"#!/bin/sh\n{text}\n")
        (self.folder / "bin" / name).chmod(0o755)

    def run(self, *command, **environment):
        settings = {
            "BEEPI_ROOT": self.root,
            "BEEPI_RUNNER": "step",
            "PYTHON": "apt-python",
            "NUMPY": "1.24.2",
        }
        settings |= {"TRIAL": self.folder, "PATH": f"{self.folder}/bin:/usr/bin:/bin"} | environment
        return subprocess.run(command, env=settings, capture_output=True, text=True, start_new_session=True)

    def install(self, *arguments, fail=None, **environment):
        if fail:
            (self.folder / "fail").write_text(fail)
        return self.run(ROOT / "scripts/install.sh", *arguments, **environment)

    @property
    def log(self):
        return (self.folder / "log").read_text().splitlines()

    def files(self):
        return {str(p.relative_to(self.root)): p.read_bytes() for p in self.root.rglob("*") if p.is_file()}


@pytest.fixture
def box(tmp_path):
    return Box(tmp_path)


@pytest.fixture
def used_box(box):
    assert box.install().returncode == 0
    box.config.write_text('hive = "mine"\n')
    box.password.write_text("secret\n")
    box.password.with_name("web-password").write_text("my own\n")
    box.password.with_name("alert-addresses").write_text("ntfys://mine\n")
    (box.root / "var/lib/beepi").mkdir(parents=True)
    (box.root / "var/lib/beepi/beepi.db").write_text("counts")
    return box


KEPT = {
    "etc/beepi/beepi.toml": b'hive = "mine"\n',
    "etc/beepi/config/beepi.toml": b'hive = "mine"\n',
    "etc/beepi/alert-addresses": b"ntfys://mine\n",
    "etc/beepi/mqtt-password": b"secret\n",
    "etc/beepi/web-password": b"my own\n",
    "etc/rpi-issue": b"",
    "var/lib/beepi/beepi.db": b"counts",
}


def test_one_command_installs_and_starts_the_service(box):
    result = box.install()
    assert (result.returncode, result.stderr) == (0, "")
    assert box.log[0].endswith("python3-venv python3-picamera2")
    assert [line.split()[-2] for line in box.log if line.startswith("usermod")] == ["video", "i2c"]
    assert "systemctl restart beepi.service beepi-halt.path beepi-web.service" in box.log
    assert load_config(box.config).camera.source == "picamera"
    assert os.access(box.root / "usr/lib/systemd/system-shutdown/beepi-halt.shutdown", os.X_OK)


def test_the_page_gets_a_password_that_only_root_can_read(box):
    file = box.password.with_name("web-password")
    output = box.install().stdout
    password = file.read_text()
    assert re.fullmatch(r"[a-z]{12}\n", password) and file.stat().st_mode & 0o777 == 0o600
    assert password in output and re.search(r"https://\S+\.local:\d+", output)
    assert password in box.install().stdout
    file.write_text("")
    assert box.install().returncode == 0 and file.read_text() not in ("", password)


def test_the_address_has_the_configured_port(box):
    assert ".local:8080\n" in box.install().stdout
    box.config.write_bytes(b"\xef\xbb\xbf[mqtt]\r\nport = 1883\r\n[web]\r\nport = 8123\r\n")
    assert ".local:8123\n" in box.install().stdout


def test_the_service_user_is_given_the_configuration_and_nothing_else(box):
    box.install()
    given = [line for line in box.log if line.startswith("chown")]
    assert given == [f"chown -R beepi:beepi {box.root}/etc/beepi/config.new"]
    assert box.config.resolve().parent == box.root / "etc/beepi/config"
    assert box.password.stat().st_mode & 0o777 == 0o600
    assert [path for path in box.root.glob("*/beepi/**/*") if path.stat().st_mode & 0o022] == []


@pytest.mark.parametrize(
    ("numpy", "pins"),
    [("1.24.2", ["numpy==1.24.2", "opencv-python-headless<4.12"]), ("2.2.4", ["numpy==2.2.4"]), ("", [])],
)
def test_pip_is_held_to_apts_numpy(box, numpy, pins):
    box.install(NUMPY=numpy)
    assert (box.current / "pins.txt").read_text().split() == pins
    assert any(f"--constraint {box.current.resolve()}/pins.txt" in line for line in box.log)


@pytest.mark.parametrize(
    ("version", "upgrades"), [("0.3.9-1", 1), ("0.3.23-1", 1), (f"{OLDEST_PICAMERA2}-1", 0), ("0.10.0-1", 0)]
)
def test_a_picamera2_that_is_too_old_is_upgraded(box, version, upgrades):
    box.program("dpkg-query", f"printf {version}")
    assert box.install().returncode == 0
    assert sum("--upgrade python3-picamera2" in line for line in box.log) == upgrades


def test_packages_that_are_there_go_to_apt_only_for_an_upgrade(box):
    box.program("id", "echo 0")
    box.program("apt-get", 'echo "$*"')
    script = ROOT / "scripts/install-system-packages.sh"
    assert box.run(script, "sh").stdout == ""
    assert box.run(script, "--upgrade", "sh").stdout.endswith("--no-install-recommends sh\n")


@pytest.mark.parametrize("length", [15, 123.5])
def test_a_file_in_place_of_the_link_can_be_saved_and_is_linked_again(used_box, monkeypatch, length):
    config, folder = used_box.config, used_box.config.parent
    subprocess.run(["sed", "-i", "$a view.bee_length = 40.5", config], check=True)
    edited = config.stat().st_ino
    monkeypatch.setattr(os, "access", lambda path, _: path != folder)  # it is root's
    save_view(config, {"bee_length": length})
    text = f'hive = "mine"\nview.bee_length = {length}\n'
    assert (config.lstat().st_ino, config.read_text()) == (edited, text)
    for _ in range(2):
        assert used_box.run(used_box.current / "systemd/relink-config.sh", folder).returncode == 0
        assert (config.resolve(), config.read_text()) == (folder / "config/beepi.toml", text)


def test_an_upgrade_keeps_data_and_settings_and_drops_the_old_version(used_box):
    old = used_box.current.resolve()
    assert used_box.install().returncode == 0
    assert list(old.parent.iterdir()) == [used_box.current.resolve()] and not old.exists()
    assert used_box.files().items() >= KEPT.items()
    assert sum(line.startswith(("useradd", "chown")) for line in used_box.log) == 2


@pytest.mark.parametrize("kill", ["", "HUP"])
@pytest.mark.parametrize("step", ["pip", "beepi demo", "python -P", "sync", "systemctl restart"])
def test_a_failed_or_interrupted_upgrade_leaves_the_old_version(used_box, step, kill):
    for folder in used_box.current / "systemd", used_box.root / "etc/systemd/system":
        (folder / "beepi.service").write_text("the old unit")
    old, before = used_box.current.resolve(), used_box.files()
    result = used_box.install(fail=step, SIGNAL=kill)
    assert result.returncode == 1 and "the previous version stays" in result.stderr
    assert (used_box.current.resolve(), used_box.files()) == (old, before)
    restarts = sum(line.startswith("systemctl restart") for line in used_box.log)
    assert restarts == {"sync": 2, "systemctl restart": 3}.get(step, 1)


def schema(database):
    with closing(sqlite3.connect(database)) as connection:
        steps = connection.execute("SELECT migration_set, name FROM _sqlite_migrations").fetchall()
        return sorted(steps), set(connection.execute("SELECT name, sql FROM sqlite_master"))


def test_after_a_failed_start_the_old_version_gets_its_schema_back_with_every_row(used_box):
    released = ROOT / "tests/releases/0.1.0/box"
    data = shutil.copytree(released, used_box.folder / "other disk")
    example = shutil.copy(released / "beepi.db", used_box.folder / "example.db")
    database, unsaved = data / "beepi.db", next((data / "unsaved").iterdir())
    used_box.config.write_text(f'data_dir = "{data}"\nrefused_by_the_new_version = true\n')
    record = json.loads(unsaved.read_text())
    unsaved.write_text(json.dumps(record | {"wasps": 1}))
    with Store(database) as store:
        store.db.executescript("""
            ALTER TABLE counts ADD wasps; CREATE TABLE nests (id);
            INSERT INTO _sqlite_migrations (migration_set, name, applied_at) VALUES ('beepi', 'wasps', '');
            INSERT INTO counts (id, source, status, wasps) VALUES ('since', 'picamera', 'ok', 2);
            INSERT INTO outbox (record_id) VALUES ('since')""")
        before = {table: list(store.db[table].rows) for table in ("counts", "outbox", "state")}
    (used_box.current / "bin/beepi").write_text(f'#!/bin/sh\ncp "{example}" "$5/beepi.db"\n')
    real = f'case "$*" in *rollback*) exec {shlex.quote(sys.executable)} "$@" ;; esac'
    used_box.program("step", f'if [ "$1" = python ]; then shift; {real}; exit; fi\n{STEP}')

    result = used_box.install(fail="systemctl restart")
    assert result.returncode == 1 and "with every row" in result.stdout, result.stderr
    assert schema(database) == schema(example) and json.loads(unsaved.read_text()) == record
    with closing(sqlite3.connect(database)) as connection:
        connection.row_factory = sqlite3.Row
        for table, rows in before.items():
            after = [dict(row) for row in connection.execute(f"SELECT * FROM {table}")]
            assert all(now.items() <= then.items() for now, then in zip(after, rows, strict=True))
    assert "nests" in dict(schema(next(data.glob("beepi-newer-*.db")))[1])
    Store(database).close()  # the next upgrade migrates it again
    stop, hand_back, *_, start = used_box.log[used_box.log.index(f"systemctl stop {UNITS}") :]
    assert hand_back.startswith("setpriv --reuid beepi") and start == stop.replace("stop", "restart")


def test_a_failed_first_installation_can_be_run_again(box):
    assert box.install(fail="pip").returncode == 1 and not box.current.exists()
    assert box.install().returncode == 0


def test_uninstalling_keeps_data_and_settings_unless_asked(used_box):
    assert used_box.install("--uninstall").returncode == 0
    assert used_box.files() == KEPT and "systemctl disable --quiet --now beepi.service" in used_box.log
    assert "systemctl disable --quiet --now beepi-web.service" in used_box.log
    assert used_box.install("--uninstall", "--purge").returncode == 0
    assert list(used_box.files()) == ["etc/rpi-issue"] and used_box.log[-1] == "userdel beepi"


def test_a_32_bit_system_or_a_wrong_option_changes_nothing(box):
    assert "usage" in box.install("--purge").stderr
    box.program("getconf", "echo 32")
    result = box.install()
    assert result.returncode == 1 and "64-bit" in result.stderr
    assert [path.name for path in box.root.iterdir()] == ["etc"] and not (box.folder / "log").exists()


def test_under_sudo_the_command_runs_as_the_service_user_with_the_password_lent(used_box):
    launcher = used_box.root / "usr/local/bin/beepi"
    used_box.program("id", "echo 1000")
    used_box.run(launcher, "status")
    assert used_box.log[-1] == "beepi status"

    (used_box.root / "run").mkdir()
    used_box.program("id", "echo 0")
    used_box.program("chgrp", "")
    used_box.program("setpriv", 'echo "$*"; cat "$CREDENTIALS_DIRECTORY"/*; exit 3')
    result = used_box.run(launcher, "doctor")
    command, addresses, password = result.stdout.splitlines()
    assert command.startswith("--reuid beepi --regid beepi") and command.endswith("current/bin/beepi doctor")
    assert (addresses, password, result.returncode) == ("ntfys://mine", "secret", 3)
    wait_until(lambda: not any((used_box.root / "run").iterdir()))

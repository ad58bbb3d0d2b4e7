"""An emulated PC with Trixie and no network, and a root shell in it."""

import base64
import io
import re
import socket
import subprocess
import tarfile
from pathlib import Path

PROJECT = Path(__file__).parents[3]
KEPT = PROJECT / ".real/guest"
PATIENCE_SECONDS = 900  # only so that a hang ends


class Guest:
    def __init__(self, folder):
        subprocess.run([Path(__file__).with_name("build-disk.sh")], check=True)
        self._disk, self._parcel = folder / "disk.img", folder / "parcel.img"
        self._console = folder / "console.log"
        subprocess.run(["cp", "--sparse=always", KEPT / "disk.img", self._disk], check=True)
        with self._parcel.open("wb") as parcel:
            parcel.truncate(256 << 20)
        self._qemu = None

    def boot(self, rtc):
        ours, theirs = socket.socketpair()
        kernel = "root=/dev/vda rw console=ttyS0 quiet mitigations=off systemd.journald.forward_to_console=1"
        command = [
            *("unshare", "--net", "qemu-system-x86_64", "-accel", "tcg", "-cpu", "Nehalem", "-m", "2048"),
            *("-nic", "none", "-display", "none", "-no-reboot", "-rtc", f"base={rtc:%Y-%m-%dT%H:%M:%S}"),
            *("-kernel", KEPT / "vmlinuz", "-initrd", KEPT / "initrd.img", "-append", kernel),
            *("-drive", f"file={self._disk},format=raw,if=virtio,cache=unsafe"),
            *("-drive", f"file={self._parcel},format=raw,if=virtio,readonly=on"),
            *("-chardev", f"socket,id=shell,fd={theirs.fileno()}"),
            *("-serial", f"file:{self._console}", "-serial", "chardev:shell"),
        ]
        with ours, theirs:
            self._qemu = subprocess.Popen(command, pass_fds=[theirs.fileno()], stdin=subprocess.DEVNULL)
            ours.settimeout(PATIENCE_SECONDS)
            self._shell = ours.makefile("rwb")
        assert b"ready" in self._shell.readline(), self.console

    def run(self, script, status=0):
        """Its output. It stops at the first command that fails."""
        self._shell.write(base64.b64encode(script.encode()) + b"\n")
        self._shell.flush()
        code, _, encoded = self._shell.readline().partition(b" ")
        output = base64.b64decode(encoded).decode(errors="replace").strip()
        assert code == str(status).encode(), f"{script}\n{output}\n{self.console[-4000:]}"
        return output

    def wait_until(self, condition):
        self.run(f"for _ in $(seq 150); do if {condition}; then exit; fi; sleep 2; done; false")

    def send(self, archive, folder):
        """Unpacks a tar archive there."""
        with self._parcel.open("r+b") as parcel:
            parcel.write(archive)
        self.run(
            f"rm -rf {folder}; mkdir {folder}\n"
            f"dd if=/dev/vdb iflag=direct bs=1M count={(len(archive) >> 20) + 1} | tar -xm -C {folder}"
        )

    def wait_for_power_off(self):
        """The alarm that it left, in seconds since 1970."""
        assert self._qemu.wait(PATIENCE_SECONDS) == 0
        self._shell.close()
        return int(re.search(r"alarm at (\d+)\.", self.console)[1])

    @property
    def console(self):
        return self._console.read_text(errors="replace")

    def close(self):
        if self._qemu:
            self._qemu.kill()
            self._qemu.wait()
        self._disk.unlink()


def git(*arguments):
    return subprocess.run(["git", *arguments], cwd=PROJECT, check=True, stdout=subprocess.PIPE).stdout


def working_tree():
    """As a tar archive, without what git ignores."""
    names = git("ls-files", "-z", "--cached", "--others", "--exclude-standard").decode().split("\0")
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for name in names:
            if (PROJECT / name).is_file():
                tar.add(PROJECT / name, name)
    return archive.getvalue()

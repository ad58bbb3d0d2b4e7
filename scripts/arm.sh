#!/bin/sh
# Usage: arm.sh VENV [CLIP]. Checks that aarch64 wheels resolve for Bookworm and Trixie, then counts a clip
# here and on Debian's arm64 Python under qemu. It works in runs/arm, and installs nothing on this system.
set -eu
venv=$(realpath "$1")
clip=${2:+$(realpath "$2")}
cd "$(dirname "$0")/.."
work=$PWD/runs/arm
root=$work/root
mkdir -p "$work"

pip_for() {
    python=$1
    shift
    # pip takes no older tag for granted, and with only the oldest it quietly picks old releases.
    tags=$(seq -f '--platform manylinux_2_%g_aarch64' 17 36)
    "$venv/bin/pip" install --quiet --disable-pip-version-check --root-user-action ignore --ignore-installed \
        --no-warn-conflicts --no-compile --only-binary :all: --python-version "$python" \
        --platform manylinux2014_aarch64 $tags "$@"
}

# apt's own architectures and lists stay as they are: this one keeps all its state in $work.
apt_arm64() {
    apt-get -qq -c "$work/apt/no-hooks" -o APT::Architecture=arm64 -o APT::Architectures=arm64 \
        -o APT::Sandbox::User="$(id -un)" -o Dir::State="$work/apt" -o Dir::State::status="$work/apt/status" \
        -o Dir::Cache="$work/apt" -o Dir::Cache::archives="$work/apt/archives" "$@"
}

unpack_python() {
    mkdir -p "$work/apt/lists/partial" "$work/apt/archives/partial" "$root/proc"
    touch "$work/apt/status"
    printf '#clear APT::Update::%s;\n' Pre-Invoke Post-Invoke Post-Invoke-Success > "$work/apt/no-hooks"
    apt_arm64 update || true  # a source with no arm64 packages does no harm
    apt_arm64 install --download-only --no-install-recommends -o Debug::NoLocking=1 python3 libstdc++6
    for package in "$work"/apt/archives/*.deb; do dpkg-deb --extract "$package" "$root"; done
    [ -e "$root/lib" ] || ln -s usr/lib "$root/lib"
    # onnxruntime crashes on import if it reads the host's.
    printf '%s\n' 'processor	: 0' 'Features	: fp asimd evtstrm crc32 cpuid' 'CPU implementer	: 0x41' \
        'CPU architecture: 8' 'CPU variant	: 0x0' 'CPU part	: 0xd03' 'CPU revision	: 4' '' > "$root/proc/cpuinfo"
}

arm_python() {
    PYTHONPATH=$work/wheels qemu-aarch64-static -L "$root" -cpu cortex-a53 "$root/usr/bin/python3" -P "$@"
}

[ -e "$root/proc/cpuinfo" ] || unpack_python
emulated=$(arm_python -c 'import sys; print("%d.%d" % sys.version_info[:2])')
rm -rf "$work/wheels" "$work"/*.whl
"$venv/bin/pip" wheel --quiet --disable-pip-version-check --no-deps --wheel-dir "$work" .

# Each system with its Python, and apt's numpy, which the installer keeps.
while read -r system python numpy; do
    dry_run=--dry-run
    [ "$python" != "$emulated" ] || dry_run=
    pip_for "$python" $dry_run --target "$work/wheels" "numpy==$numpy" "$(echo "$work"/*.whl)[apprise]"
    echo "$system (Python $python, numpy $numpy): aarch64 wheels resolve"
done <<END
Bookworm 3.11 1.24.2
Trixie 3.13 2.2.4
END

if [ -z "$clip" ]; then
    "$venv/bin/beepi" demo --out "$work/demo" > /dev/null
    clip=$work/demo/hive.mp4
fi
"$venv/bin/beepi" count "$clip" --json > "$work/native.json"
arm_python -m beepi count "$clip" --json > "$work/aarch64.json"
"$venv/bin/python" - "$work/native.json" "$work/aarch64.json" <<'END'
import json, pathlib, sys

native, arm = (json.loads(pathlib.Path(name).read_text()) for name in sys.argv[1:])
for key in "frames", "bee_length", "motions":
    print(f"{key}: {native[key]} here, {arm[key]} on aarch64")
if native["frames"] != arm["frames"] or abs(native["motions"] - arm["motions"]) > 0.02 * native["motions"]:
    sys.exit("the counts differ by more than 2%")
END

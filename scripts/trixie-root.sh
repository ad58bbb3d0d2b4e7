#!/bin/sh
# Builds .real/trixie once: Debian 13 with systemd, libcamera and picamera2, as Raspberry Pi OS has them, and
# with the wheels that beepi needs in /opt/wheels. The tests in tests/real run in it. Needs root.
set -eu
cd "$(dirname "$0")/.."
root=$PWD/.real/trixie
pip=${VENV:-.venv}/bin/pip
packages="systemd-sysv udev dbus libpam-systemd login passwd procps systemd-timesyncd kmod sudo iproute2 openssl
    python3 python3-venv python3-numpy python3-pil python3-prctl python3-av python3-piexif python3-tqdm
    python3-jsonschema python3-libarchive-c"

pip_for_trixie() {
    # pip takes no older tag for granted.
    "$pip" "$@" --quiet --disable-pip-version-check --only-binary :all: --python-version 3.13 \
        --platform manylinux2014_x86_64 $(seq -f '--platform manylinux_2_%g_x86_64' 17 41)
}

build() {
    scripts/install-system-packages.sh mmdebstrap debian-archive-keyring
    apt-get update -qq
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | head -n 1)
    [ -n "$mirror" ] || { echo "trixie-root.sh: apt has no Debian mirror among its sources" >&2; exit 1; }
    rm -rf --one-file-system "$root"
    # Only libcamera 0.8, a backport, gives YUV420 from its virtual camera.
    mmdebstrap --mode=root --variant=apt --dpkgopt=force-unsafe-io \
        --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
        --include="$(echo $packages) python3-libcamera/trixie-backports libcamera-ipa/trixie-backports" \
        trixie "$root" "deb $mirror trixie main" "deb $mirror trixie-backports main"
    pip_for_trixie install --root-user-action ignore --no-deps --no-compile --constraint constraints.txt \
        --target "$root/usr/lib/python3/dist-packages" picamera2 simplejpeg videodev2 OpenEXR
}

fetch_wheels() {
    numpy=$(chroot "$root" python3 -c 'import numpy; print(numpy.__version__)')
    # beepi 0.1.0 needs waitress.
    pip_for_trixie download --dest "$root/opt/wheels" ".[apprise]" hatchling waitress "numpy==$numpy"
    printf '[global]\nno-index = true\nfind-links = /opt/wheels\n' > "$root/etc/pip.conf"
}

[ "$(id -u)" -eq 0 ] || { echo "trixie-root.sh: run this as root" >&2; exit 1; }
mkdir -p .real
exec 9> .real/trixie.lock
flock 9
[ -e "$root/.built" ] || build
[ -e "$root/.built" ] && [ ! pyproject.toml -nt "$root/.built" ] || { fetch_wheels; touch "$root/.built"; }

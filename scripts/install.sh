#!/bin/sh
# Installs, upgrades or removes beepi on Raspberry Pi OS. docs/install.md explains.
#
# With BEEPI_ROOT=FOLDER every file goes under that folder, and commands that would change the system are
# handed to BEEPI_RUNNER, which by default prints them.
set -eu
umask 022
unset CDPATH
export ORT_DISABLE_TELEMETRY=1

project=$(cd "$(dirname "$0")/.." && pwd)
root=${BEEPI_ROOT:+$(realpath -m "$BEEPI_ROOT")}
python=${PYTHON:-/usr/bin/python3}  # apt's, for which picamera2 is built
opt=$root/opt/beepi
etc=$root/etc/beepi
data=$root/var/lib/beepi
units=$root/etc/systemd/system
shutdown_hook=$root/usr/lib/systemd/system-shutdown/beepi-halt.shutdown
launcher=$root/usr/local/bin/beepi
started="beepi.service beepi-halt.path beepi-web.service"

fail() {
    echo "install.sh: $*" >&2
    exit 1
}

system() {
    ${root:+${BEEPI_RUNNER:-echo skipped:}} "$@"
}

check_system() {
    # Not uname: the 32-bit system boots a 64-bit kernel on a Pi 4 or 5.
    [ "$(getconf LONG_BIT)" = 64 ] || fail "beepi needs the 64-bit Raspberry Pi OS; this system is 32-bit"
    "$python" -I -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
        fail "beepi needs Python 3.11 or later, as in Bookworm and Trixie"
}

# Its bindings to libcamera go with it, since the two are released in step.
upgrade_old_picamera2() {
    oldest=$(sed -n 's/^OLDEST_PICAMERA2 = "\(.*\)"$/\1/p' "$project/beepi/sources/pi_stack.py")
    found=$(dpkg-query --show --showformat '${Version}' python3-picamera2 2> /dev/null || true)
    if dpkg --compare-versions "$found" lt-nl "$oldest"; then
        system "$project/scripts/install-system-packages.sh" --upgrade python3-picamera2 python3-libcamera
    fi
}

prepare_system() {
    camera=python3-picamera2
    [ -e "$root/etc/rpi-issue" ] || camera=  # another Debian, with a USB or network camera
    system "$project/scripts/install-system-packages.sh" openssl python3-venv $camera
    [ -z "$camera" ] || upgrade_old_picamera2
    getent passwd beepi > /dev/null ||
        system useradd --system --user-group --home-dir /var/lib/beepi --shell /usr/sbin/nologin beepi
    for group in video render i2c; do
        if getent group $group > /dev/null; then system usermod --append --groups $group beepi; fi
    done
}

# A venv cannot be moved, so each version is built where it will stay, beside the one that runs.
build() {
    "$python" -I -m venv --system-site-packages "$release"
    cp -R "$project/systemd" "$release"
    scratch=$release/scratch  # Trixie's /tmp is in memory, and too small on a Zero 2 W
    mkdir "$scratch"
    # picamera2's compiled parts break under any numpy but apt's. OpenCV needs numpy 2 from 4.12 on.
    numpy=$("$python" -P -c 'import numpy; print(numpy.__version__)' 2> /dev/null || true)
    echo "${numpy:+numpy==$numpy}" > "$release/pins.txt"
    case $numpy in 1.*) echo "opencv-python-headless<4.12" >> "$release/pins.txt" ;; esac
    TMPDIR=$scratch "$release/bin/pip" install --quiet --no-cache-dir --disable-pip-version-check \
        --only-binary :all: --constraint "$release/pins.txt" "${project}[apprise]"

    "$release/bin/beepi" demo --seconds 1 --out "$scratch" > /dev/null
    [ -z "$camera" ] || "$release/bin/python" -P -c 'from beepi.sources.pi_stack import load_picamera2
load_picamera2()
import picamera2.encoders, picamera2.outputs'
    rm -rf "$scratch"
}

# Twelve letters, none easily misread, and all on a phone's first keyboard: 54 bits.
make_web_password() {
    install -m 600 /dev/null "$etc/web-password"
    echo "$(LC_ALL=C tr -dc a-hjkmnp-z < /dev/urandom 2> /dev/null | head -c 12)" > "$etc/web-password"
}

# The service's user owns config/ and nothing else here. Root fills that folder before giving it away,
# and never writes in it again.
configure() {
    mkdir -p "$etc"
    for secret in mqtt-password alert-addresses; do
        [ -e "$etc/$secret" ] || install -m 600 /dev/null "$etc/$secret"
    done
    [ -s "$etc/web-password" ] || make_web_password
    if [ ! -e "$etc/config" ]; then
        first=$etc/beepi.toml
        [ -e "$first" ] || first=$project/systemd/beepi.toml
        rm -rf "$etc/config.new"
        mkdir -m 750 "$etc/config.new"
        install -m 640 "$first" "$etc/config.new/beepi.toml"
        system chown -R beepi:beepi "$etc/config.new"
        mv "$etc/config.new" "$etc/config"
        ln -sf config/beepi.toml "$etc/beepi.toml"
    fi
    [ -e "$etc/beepi.toml" ] || ln -sf config/beepi.toml "$etc/beepi.toml"
}

# Callers test the result, which turns off `set -e`; hence the chain.
switch_to() {
    install -D -m 644 -t "$units" "$1"/systemd/*.service "$1"/systemd/*.path &&
        install -D "$1/systemd/beepi-halt.shutdown" "$shutdown_hook" &&
        install -D "$1/systemd/beepi.sh" "$launcher" &&
        ln -sfn "releases/${1##*/}" "$opt/next" &&
        system sync &&  # a power cut must not leave the link pointing at files that were never written
        mv -T "$opt/next" "$opt/current" &&
        system systemctl daemon-reload &&
        system systemctl enable --quiet $started &&
        system systemctl restart $started
}

# The service's user can write the configuration and plant links, so root leaves both to that user.
as_beepi() {
    (cd / && system setpriv --reuid beepi --regid beepi --init-groups --no-new-privs \
        env -i HOME=/var/lib/beepi PATH=/usr/bin:/bin ORT_DISABLE_TELEMETRY=1 setsid --wait "$@" 9<&-) < /dev/null
}

# The new version may have migrated the database, and stored rows since.
hand_back_data() {
    [ "$release" -ef "$opt/current" ] || return 0
    system systemctl stop $started
    as_beepi "$release/bin/python" -I -m beepi.service.rollback "$etc/beepi.toml" "$previous/bin/beepi" ||
        echo "install.sh: the data could not be handed back to the previous version, and is as it was" >&2
}

remove_unused_releases() {
    for old in "$opt"/releases/*; do
        [ "$old" -ef "$opt/current" ] || rm -rf "$old"
    done
}

finish_install() {
    status=$?
    trap '' HUP INT PIPE TERM
    set +e
    if [ $status -ne 0 ]; then
        if [ -z "$previous" ]; then
            outcome="the installation failed"
        elif [ -z "$switching" ] || { hand_back_data; switch_to "$previous"; }; then
            outcome="the upgrade failed; the previous version stays in place"
        else
            outcome="the upgrade failed, and the previous version does not start either"
        fi
    fi
    remove_unused_releases
    [ $status -eq 0 ] || fail "$outcome${switching:+. See: sudo beepi doctor, and journalctl --unit beepi}"
}

web_port() {
    port=$(as_beepi "$python" -I -c 'import sys, tomllib
print(int(tomllib.loads(open(sys.argv[1], encoding="utf-8-sig").read())["web"]["port"]))' \
        "$etc/beepi.toml" 2> /dev/null) || true
    case $port in "" | *[!0-9]*) echo 8080 ;; *) echo "$port" ;; esac
}

install_beepi() {
    check_system
    mkdir -p "$opt/releases"
    exec 9< "$opt"
    flock --nonblock 9 || fail "another installation is running"
    previous=$(readlink -e "$opt/current" || true)
    switching=
    trap finish_install EXIT
    trap 'exit 1' HUP INT PIPE TERM

    prepare_system
    echo "Building and trying beepi; this takes some minutes."
    release=$(mktemp -d "$opt/releases/$(date +%Y%m%d).XXXX")
    chmod 755 "$release"
    build
    configure
    switching=yes
    switch_to "$release" || exit 1
    echo "$("$release/bin/beepi" --version) is installed. Its settings are in $etc/beepi.toml."
    host=$(uname -n)
    echo "Aim the camera and read the counts at: https://${host%%.*}.local:$(web_port)"
    echo "A browser warns once that the box made its own certificate; docs/install.md says how to go on."
    echo "The password, kept in $etc/web-password, is: $(cat "$etc/web-password")"
    echo "To get alerts on a phone, put an address in $etc/alert-addresses; see docs/alerts.md."
    echo "Check the box with: sudo beepi doctor"
}

uninstall_beepi() {
    for unit in $started; do
        if [ -e "$units/$unit" ]; then system systemctl disable --quiet --now "$unit"; fi
    done
    for unit in "$project"/systemd/*.service "$project"/systemd/*.path; do rm -f "$units/${unit##*/}"; done
    rm -rf "$opt" "$launcher" "$shutdown_hook" "$root/var/lib/beepi-halt"
    system systemctl daemon-reload
}

purge() {
    rm -rf "$etc" "$data" "$units/beepi.service.d" "$units/beepi-web.service.d"
    if getent passwd beepi > /dev/null; then system userdel beepi; fi
}

case "$*" in
    "" | --uninstall | "--uninstall --purge") ;;
    *) fail "usage: sudo scripts/install.sh [--uninstall [--purge]]" ;;
esac
[ "$root" != / ] || fail "BEEPI_ROOT must be a scratch folder"
[ -n "$root" ] || [ "$(id -u)" -eq 0 ] || fail "run this with sudo"
case $# in
    0) install_beepi ;;
    1) uninstall_beepi; echo "beepi is removed. Counts and clips stay in $data, and settings in $etc." ;;
    2) uninstall_beepi; purge; echo "beepi is removed, with $data and $etc." ;;
esac

#!/bin/sh
# Installs those of the named Debian packages that are missing, through sudo when not root.
# With --upgrade first, it brings all of them up to date.
set -eu
PATH="$PATH:/usr/sbin:/usr/local/sbin"

missing=""
if [ "${1:-}" = --upgrade ]; then
    shift
    missing=" $*"
    set --
fi
for package in "$@"; do
    command -v "$package" >/dev/null && continue
    dpkg-query --show --showformat '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' && continue
    missing="$missing $package"
done
[ -n "$missing" ] || exit 0

if ! command -v apt-get >/dev/null; then
    echo "Install these with your package manager, then try again:$missing" >&2
    exit 1
fi
sudo=""
[ "$(id -u)" -eq 0 ] || sudo=sudo
$sudo apt-get update -qq
# shellcheck disable=SC2086
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $missing

#!/bin/sh
# enter.sh WORK COMMAND...: runs a command in the Trixie root, which stays unchanged, without a network.
# The project is /srv, .real/libcamera is /mnt, and the folder WORK is /tmp.
set -eu
[ "${ENTERED:-}" ] || ENTERED=1 exec unshare --mount --net --pid --fork --kill-child "$0" "$@"
project=$(cd "$(dirname "$0")/../../.." && pwd)
root=$project/.real/trixie
mount --bind -o ro "$root" "$root"
mount --bind -o ro "$project" "$root/srv"
mount --bind "$project/.real/libcamera" "$root/mnt"
mount --bind "$1" "$root/tmp"
mount --bind -o ro "$project/tests/real/libcamera/board" "$root/usr/share/libcamera/pipeline/virtual"
mount -t proc proc "$root/proc"
shift
exec chroot "$root" env -i PATH=/mnt/venv/bin:/usr/bin HOME=/tmp LANG=C.UTF-8 PYTHONPYCACHEPREFIX=/mnt/cache "$@"

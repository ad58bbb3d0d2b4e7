#!/bin/sh
# Installs packages from conda-forge into a folder of their own, unless it already holds just these.
# Usage: install-conda-package.sh PREFIX SPEC...
set -eu

if [ $# -lt 2 ]; then
    echo "Usage: $0 PREFIX SPEC..." >&2
    exit 2
fi
prefix=$(realpath --canonicalize-missing "$1")
shift

# Written last, so that an interrupted installation is made again.
receipt=$prefix/conda-meta/beepi-specs
if [ -f "$receipt" ] && [ "$(cat "$receipt")" = "$*" ]; then
    exit 0
fi

for tool in micromamba mamba conda; do
    if command -v "$tool" >/dev/null; then
        "$tool" create --yes --quiet --prefix "$prefix" --override-channels -c conda-forge "$@"
        echo "$*" >"$receipt"
        exit 0
    fi
done

echo "Needs $* from conda-forge. Install micromamba, mamba or conda, put it on PATH, and try again." >&2
exit 1

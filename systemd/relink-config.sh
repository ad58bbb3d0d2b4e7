#!/bin/sh
# Usage: relink-config.sh FOLDER. `sed -i` and some editors put a file in place of the link beepi.toml. This moves
# that file to where the link pointed: the page can write only there, and keeps its certificate beside it.
set -eu
cd "$1"
[ -f beepi.toml ] && [ ! -L beepi.toml ] && [ -d config ] || exit 0
# config/ is the service user's, so root makes the copy outside it. A rename follows no link.
install -m 640 beepi.toml .beepi.toml.new
chown --reference config .beepi.toml.new
sync .beepi.toml.new
mv -T .beepi.toml.new config/beepi.toml
sync config
ln -sf config/beepi.toml beepi.toml

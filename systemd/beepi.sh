#!/bin/sh
# The `beepi` on PATH. Under sudo it runs as the service's user. That user can write the configuration,
# which can name a command, and could not write a file that root had left in the data folder.
set -eu
root=${0%/usr/local/bin/beepi}  # empty, unless this is a scratch installation
[ "$root" != "$0" ] || root=
beepi=$root/opt/beepi/current/bin/beepi
[ "$(id -u)" -eq 0 ] || exec "$beepi" "$@"

set -- setpriv --reuid beepi --regid beepi --init-groups --no-new-privs env HOME=/var/lib/beepi "$beepi" "$@"
password=$root/etc/beepi/mqtt-password
addresses=$root/etc/beepi/alert-addresses
[ -s "$password" ] || [ -s "$addresses" ] || exec "$@"

# Lend the secrets as systemd does, for as long as the command runs.
CREDENTIALS_DIRECTORY=$(mktemp -d "$root/run/beepi-credentials.XXXXXX")
export CREDENTIALS_DIRECTORY
(
    trap '' HUP INT TERM
    tail --pid $$ --sleep-interval 0.2 --follow /dev/null
    rm -rf "$CREDENTIALS_DIRECTORY"
) > /dev/null 2>&1 &
for secret in "$password" "$addresses"; do
    [ ! -s "$secret" ] || cp "$secret" "$CREDENTIALS_DIRECTORY"
done
chgrp -R beepi "$CREDENTIALS_DIRECTORY"
chmod -R u=rwX,g=rX,o= "$CREDENTIALS_DIRECTORY"
exec "$@"

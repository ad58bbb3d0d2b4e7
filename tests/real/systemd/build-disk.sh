#!/bin/sh
# Makes a disk that boots from a copy of .real/trixie, and keeps it in .real/guest with its kernel.
set -eu
cd "$(dirname "$0")/../../.."
PATH="$PATH:/usr/sbin"
guest=.real/guest
root=$guest/root

scripts/install-system-packages.sh qemu-system-x86 e2fsprogs
[ "$guest/disk.img" -nt .real/trixie/.built ] && [ "$guest/disk.img" -nt "$0" ] && exit 0
rm -rf --one-file-system $guest
mkdir -p $guest
cp -a --one-file-system .real/trixie $root

mkdir -p $root/etc/initramfs-tools/conf.d
echo MODULES=list > $root/etc/initramfs-tools/conf.d/small
cp /etc/resolv.conf /etc/hosts $root/etc
unshare --mount --pid --fork chroot $root env DEBIAN_FRONTEND=noninteractive sh -ec '
    mount -t proc proc /proc
    apt-get update -qq
    apt-get install -qq --no-install-recommends initramfs-tools
    printf "%s\n" virtio_pci virtio_blk ext4 >> /etc/initramfs-tools/modules
    apt-get install -qq --no-install-recommends linux-image-amd64
    apt-get clean
    useradd --create-home keeper'
echo hive > $root/etc/hostname
echo '127.0.0.1 localhost hive' > $root/etc/hosts
: > $root/etc/resolv.conf
echo '/dev/vda / ext4 defaults 0 0' > $root/etc/fstab

# Runs each line from the second serial port as a script, and answers with its status and output. It is no login.
cat > $root/usr/local/sbin/test-shell <<'END'
#!/bin/sh
stty raw -echo
echo ready
while read -r script; do
    echo "$script" | base64 -d > /run/test-script
    sh -e /run/test-script < /dev/null > /run/test-output 2>&1
    echo "$? $(base64 -w0 /run/test-output)"
done
END
cat > $root/etc/systemd/system/test-shell.service <<'END'
[Service]
ExecStart=/bin/sh -c 'exec /usr/local/sbin/test-shell <> /dev/ttyS1 >&0'
[Install]
WantedBy=multi-user.target
END

# The PC's clock, under the name of the Pi 5's. Its alarm is shown last of all, for the test to wake it by.
echo 'rpi-rtc emulated' > $root/etc/rtc-name
cat > $root/etc/systemd/system/pi-clock.service <<'END'
[Unit]
Before=beepi.service
[Service]
Type=oneshot
ExecStart=mount --bind /etc/rtc-name /sys/class/rtc/rtc0/name
[Install]
WantedBy=multi-user.target
END
mkdir -p $root/usr/lib/systemd/system-shutdown
cat > $root/usr/lib/systemd/system-shutdown/show-alarm <<'END'
#!/bin/sh
echo "alarm at $(cat /sys/class/rtc/rtc0/wakealarm)." > /dev/console
END
chmod +x $root/usr/local/sbin/test-shell $root/usr/lib/systemd/system-shutdown/show-alarm
chroot $root systemctl enable --quiet test-shell pi-clock
chroot $root systemctl mask --quiet serial-getty@ttyS0 apt-daily.timer apt-daily-upgrade.timer

cp $root/boot/vmlinuz-* $guest/vmlinuz
cp $root/boot/initrd.img-* $guest/initrd.img
mke2fs -q -t ext4 -d $root $guest/disk.new 5G
rm -rf --one-file-system $root
mv $guest/disk.new $guest/disk.img

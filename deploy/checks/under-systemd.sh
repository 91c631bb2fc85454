#!/bin/bash
# Boots Debian in QEMU, and checks that the installed unit can read a camera and a microphone under its hardening.
#   sudo deploy/checks/under-systemd.sh FOLDER
# The camera and the sound card are the kernel's own virtual ones, vivid and snd-aloop. The machine has no network.
# It needs debootstrap and qemu-system-x86, some minutes and 4 GB, so it is not part of CI. FOLDER can be used again.
set -euo pipefail
checkout=$(readlink -f "$(dirname "$0")/../..")
folder=$(readlink -m "${1:?name a folder to work in}")
root=$folder/root

# shellcheck source=deploy/checks/root.sh
. "$checkout/deploy/checks/root.sh"
[[ -d $root ]] || make_root --include=systemd,systemd-sysv,udev,dbus,kmod,ca-certificates,alsa-utils,linux-image-amd64
copy_checkout

inside <<'END_OF_SETUP'
rm -rf /etc/feedctl/feedctl.toml
/checkout/deploy/install.sh
printf '%s\n' vivid snd-aloop >/etc/modules-load.d/virtual-devices.conf
echo 'options vivid node_types=0x1 input_types=0 num_inputs=1' >/etc/modprobe.d/vivid.conf
cat >/etc/feedctl/feedctl.toml <<END
timezone = "UTC"
[tanks.t1]
species = "largemouth-bass"
fish_count = 40
fish_weight_g = 150
pellet_mm = 5
meals = []
feeder = { port = "/run/unplugged", full_speed_g_s = 5.0 }
camera = { source = "/dev/video0", region = [0, 0, 1, 1] }
microphone = { device = "Loopback" }
END
cat >/usr/local/bin/judge <<'END'
#!/bin/bash
aplay -q -D hw:Loopback,1 -f S16_LE -r 48000 -c 1 /dev/urandom &
both_ok() {
    for _ in {1..100}; do
        [[ $(feedctl status --json | grep -cE '"(camera|microphone)": "ok"') == 2 ]] && return
        sleep 3
    done
    return 1
}
if both_ok && systemctl reload feedctl && both_ok && systemctl restart feedctl && both_ok &&
    [[ $(systemctl show -P NRestarts feedctl) == 0 ]]; then echo "CHECK PASSED"; fi
feedctl status
journalctl -u feedctl --no-pager -n 30
END
chmod +x /usr/local/bin/judge
cat >/etc/systemd/system/judge.service <<END
[Unit]
After=feedctl.service
SuccessAction=poweroff-force
FailureAction=poweroff-force
[Service]
ExecStart=/usr/local/bin/judge
StandardOutput=file:/dev/ttyS0
[Install]
WantedBy=multi-user.target
END
systemctl -q enable judge
systemctl -q mask serial-getty@ttyS0
END_OF_SETUP

mkfs.ext4 -q -F -d "$root" "$folder/disk.img" 4G
timeout 1800 qemu-system-x86_64 -cpu Haswell -m 1024 -nic none -nographic -no-reboot \
    -kernel "$root/vmlinuz" -initrd "$root/initrd.img" -append "root=/dev/vda rw console=ttyS0 quiet" \
    -drive "file=$folder/disk.img,format=raw,if=virtio" </dev/null | tee "$folder/console.log"
grep -q "CHECK PASSED" "$folder/console.log"

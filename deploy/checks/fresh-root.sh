#!/bin/bash
# Installs, upgrades and uninstalls feedctl in a fresh debootstrap root, online and from a bundle.
#   sudo deploy/checks/fresh-root.sh FOLDER [DEBOOTSTRAP OPTION...]
# SUITE picks the release (default bookworm), and BUNDLE_PYTHON the bundle's --python.
# It takes some minutes and 2 GB, so it is not part of CI.
set -euo pipefail
checkout=$(readlink -f "$(dirname "$0")/../..")
root=$(readlink -m "${1:?name a new folder for the root}")
[[ ! -e $root ]] || { echo "$root exists; name a new folder" >&2 && exit 1; }

# shellcheck source=deploy/checks/root.sh
. "$checkout/deploy/checks/root.sh"
make_root --include=systemd,udev,ca-certificates "${@:2}"
copy_checkout

inside <<'EOF'
step() { echo "== $*"; }
absent() { for path; do [[ ! -e $path && ! -L $path ]] || { echo "$path is still there" && exit 1; }; done; }
records() { find /etc/feedctl /var/lib/feedctl -type f -exec cksum {} + | sort; }
useradd -m farmer

step install
SUDO_USER=farmer /checkout/deploy/install.sh
systemctl -q is-enabled feedctl
systemd-analyze verify /etc/systemd/system/feedctl.service
[[ $(id -nG feedctl) == *dialout* && $(id -nG farmer) == *feedctl* ]]
absent /opt/feedctl/current/lib/*/site-packages/torch /checkout/build

step the service user runs the daemon, and a member of its group reaches it
cat >/etc/feedctl/feedctl.toml <<END
timezone = "UTC"
[page]
enabled = false
[tanks.t1]
species = "largemouth-bass"
fish_count = 40
fish_weight_g = 150
pellet_mm = 5
meals = []
[tanks.t1.feeder]
port = "/run/unplugged"
full_speed_g_s = 5.0
END
cd /
setpriv --reuid feedctl --regid feedctl --init-groups feedctl run &
daemon=$!
trap 'kill $daemon 2>/dev/null || true' EXIT
for _ in {1..120}; do [[ -S /var/lib/feedctl/feedctl.sock ]] || sleep 1; done
runuser -u farmer feedctl pause t1
runuser -u farmer feedctl status
kill $daemon
wait $daemon
trap - EXIT
before=$(records) first=$(readlink /opt/feedctl/current)

step upgrade
/checkout/deploy/install.sh
[[ $(records) == "$before" && $(ls /opt/feedctl/releases | wc -l) == 1 ]]
absent "$first"

step uninstall
/checkout/deploy/install.sh bundle /bundle.tar --arch "$(uname -m)" --python "$BUNDLE_PYTHON"
/opt/feedctl/install.sh uninstall
absent /opt/feedctl /usr/local/bin/feedctl /etc/systemd/system/{,*/}feedctl.service /etc/udev/rules.d/*feedctl*
[[ $(records) == "$before" ]]
EOF

inside --net <<'EOF'
echo "== install from the bundle, with no network"
tar -C /root -xf /bundle.tar
/root/feedctl-bundle/deploy/install.sh
feedctl history --json >/dev/null

echo "== a failed upgrade leaves the working release in place"
working=$(readlink /opt/feedctl/current)
echo 'no_such_key = 1' >>/etc/feedctl/feedctl.toml
if /root/feedctl-bundle/deploy/install.sh; then exit 1; fi
[[ $(readlink /opt/feedctl/current) == "$working" && $(echo /opt/feedctl/releases/*) == "$working" ]]

echo "== purge"
/opt/feedctl/install.sh uninstall --purge
[[ -z $(find /etc /opt /usr/local /var -iname '*feedctl*') ]]
if getent passwd feedctl || getent group feedctl; then exit 1; fi
EOF
echo "All passed. $root can be deleted."

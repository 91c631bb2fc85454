#!/bin/bash
# Installs feedctl as a service on Debian 12, Ubuntu 22.04 or later. docs/install.md has the details.
set -euo pipefail
shopt -s inherit_errexit nullglob
umask 022

usage() {
    cat <<EOF
install.sh                       install or upgrade, from this checkout or bundle
install.sh uninstall [--purge]   remove it; --purge also deletes the config and the farm's records
install.sh bundle FILE.tar [--arch arm64|amd64] [--python 3.12|own]
                                 pack all that a board with no internet needs
EOF
}

PREFIX=/opt/feedctl
COMMAND=/usr/local/bin/feedctl
CONFIG_DIR=/etc/feedctl
STATE_DIR=/var/lib/feedctl
UNIT=/etc/systemd/system/feedctl.service
RULES=/etc/udev/rules.d/70-feedctl.rules
BRLTTY_RULES=/etc/udev/rules.d/85-brltty.rules
BRLTTY_MARK="# feedctl: brltty's own rules, less the one that seizes CH340 serial adapters"
OWN_PYTHON=3.11
NEWEST_GLIBC=35 # 2.35, on Ubuntu 22.04: a bundle's wheels must load there

source_dir=$(dirname "$(dirname "$(readlink -f "$0")")")
work="" unfinished=""
trap 'rm -rf "$work" "$unfinished"' EXIT

say() { echo "install.sh: $*" >&2; }
fail() { say "$@" && exit 1; }
systemd_is_running() { [[ -d /run/systemd/system ]]; }
need_root() { [[ $EUID == 0 ]] || fail "run this as root, with sudo."; }

# ---- Python and wheels

apt_install() {
    local package missing=()
    for package; do
        [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    say "installing ${missing[*]}"
    { apt-get -qq update || true; } >&2
    DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 install --no-install-recommends \
        "${missing[@]}" >/dev/null || fail "apt could not install ${missing[*]}. With no internet, use a bundle."
}

# Ubuntu 22.04's python3.11 package is a release candidate, so only final releases count.
is_new_enough() {
    "$1" -c 'import sys, venv; sys.exit(sys.version_info < (3, 11) or sys.version_info[3] != "final")' 2>/dev/null
}

# A throw-away environment with pip in it.
make_tools() {
    "$1" -m venv --clear "$work/tools" >/dev/null || fail "$1 cannot make a venv. Install python3-venv."
}

fetch_python() { # machine, destination
    say "fetching Python $OWN_PYTHON for $1"
    "$work/tools/bin/pip" -q install --only-binary :all: uv
    "$work/tools/bin/uv" -q python install --no-bin --no-cache --install-dir "$work/pythons" \
        "cpython-$OWN_PYTHON-linux-$1-gnu" || fail "could not download Python $OWN_PYTHON. Check the connection."
    mv "$work/pythons/cpython-$OWN_PYTHON".*-gnu "$2"
}

fetch_wheels() { # destination, options for pip
    local pip=("$work/tools/bin/pip" -q --disable-pip-version-check --no-cache-dir)
    say "fetching the libraries (about 160 MB)"
    # Built from a copy, so that no stale file gets in and root leaves nothing in the checkout.
    mkdir "$work/source"
    tar -C "$source_dir" --exclude __pycache__ -c pyproject.toml README.md feedctl export models |
        tar -C "$work/source" -x
    "${pip[@]}" wheel --no-deps --ignore-requires-python -w "$work/built" "$work/source" &&
        "${pip[@]}" download --only-binary :all: -c "$source_dir/constraints.txt" -d "$@" "$work"/built/*.whl pip ||
        fail "could not fetch the libraries; pip says why above. With no internet, use a bundle."
}

make_work() {
    work=$(mktemp -d /var/tmp/feedctl.XXXXXX) # not /tmp, which on a board is a small RAM disk
    export TMPDIR=$work
}

# ---- Install

prepare_from_checkout() {
    apt_install python3 python3-venv libportaudio2
    if ! is_new_enough /usr/bin/python3 && ! is_new_enough $PREFIX/python/bin/python3; then
        make_tools /usr/bin/python3
        fetch_python "$(uname -m)" "$work/python"
        keep_python "$work/python"
    fi
    python=/usr/bin/python3
    is_new_enough $python || python=$PREFIX/python/bin/python3
    wheels=$work/wheels
    make_tools $python
    fetch_wheels "$wheels"
}

prepare_from_bundle() {
    local machine version
    read -r machine version <"$source_dir/bundle.txt"
    [[ $machine == "$(uname -m)" ]] || fail "this bundle is for $machine, and this is $(uname -m). Make one with --arch."
    python=/usr/bin/python3 wheels=$source_dir/wheels
    if [[ -d $source_dir/python ]]; then
        python=$PREFIX/python/bin/python3
        is_new_enough $python || keep_python "$source_dir/python"
    fi
    [[ $($python -V 2>&1) == "Python $version".* ]] ||
        fail "this bundle needs Python $version, which this system lacks. Make one with --python own."
    ldconfig -p | grep libportaudio >/dev/null || say "a microphone will need the package libportaudio2."
}

keep_python() {
    rm -rf $PREFIX/python $PREFIX/python.new
    cp -rP "$1" $PREFIX/python.new
    mv $PREFIX/python.new $PREFIX/python
}

# Beside the running release, which is left alone until the new one is known to work.
build_release() {
    say "installing into $release"
    "$python" -m venv --without-pip "$release"
    local pip=("$wheels"/pip-*.whl)
    "$release/bin/python" -I "${pip[0]}/pip" -q --isolated --no-cache-dir install --no-index \
        --root-user-action ignore "$wheels"/*.whl
    "$release/bin/python" -I - $CONFIG_DIR/feedctl.toml <<'EOF' || fail "nothing was changed."
import sys
from pathlib import Path

from feedctl.config import load_config
from feedctl.errors import FeedctlError
from feedctl.inference.session import load_model

try:
    load_model("vibration")
    if (config := Path(sys.argv[1])).exists():
        load_config(config)
except FeedctlError as error:
    sys.exit(f"The new release could not start: {error}")
EOF
}

set_up_system() {
    id feedctl &>/dev/null || useradd --system --user-group --home-dir $STATE_DIR --shell /usr/sbin/nologin feedctl
    usermod -aG dialout,video,audio feedctl
    if [[ ${SUDO_USER:-root} != root ]]; then usermod -aG feedctl "$SUDO_USER"; fi
    # Set-group-ID, so that the service can read what root writes here.
    install -d -o root -g feedctl -m 2750 $CONFIG_DIR
    install -d -o feedctl -g feedctl -m 2770 $STATE_DIR
    install -Dm 644 "$source_dir/systemd/feedctl.service" $UNIT
    install -Dm 644 "$source_dir/deploy/70-feedctl.rules" $RULES
    install -Dm 755 "$source_dir/deploy/install.sh" $PREFIX/install.sh
    local theirs=/lib/udev/rules.d/85-brltty.rules
    if grep -qs 1a86/7523 $theirs && [[ ! -e $BRLTTY_RULES ]]; then
        { echo "$BRLTTY_MARK" && grep -v 1a86/7523 $theirs; } >$BRLTTY_RULES
        say "brltty will leave CH340 adapters alone from now on; plug them in again."
    fi
}

reload_system() {
    systemd_is_running || return 0
    systemctl daemon-reload
    udevadm control --reload && udevadm trigger --subsystem-match=tty --subsystem-match=usb-serial ||
        say "udev did not answer; its rules apply from the next boot."
}

wait_for_meals() {
    while [[ $(timeout 60 $COMMAND status --json 2>/dev/null) == *'"state": "feeding"'* ]]; do
        say "waiting for a meal to end"
        sleep 15
    done
}

switch_to() {
    ln -sfn "$1" $PREFIX/next
    sync -f $PREFIX # a power cut must not leave the link pointing at files that were never written
    mv -T $PREFIX/next $PREFIX/current
    ln -sfn $PREFIX/current/bin/feedctl $COMMAND
}

install_or_upgrade() {
    need_root
    [[ $(getconf LONG_BIT) == 64 ]] || fail "feedctl needs a 64-bit system. Use the board's arm64 image."
    command -v systemctl >/dev/null || fail "feedctl runs as a systemd service, and this system has no systemd."
    [[ -e $source_dir/systemd/feedctl.service ]] || fail "run deploy/install.sh in a checkout or an unpacked bundle."
    mkdir -p $PREFIX/releases
    exec 9<$PREFIX
    flock -n 9 || fail "another install is under way."
    (($(df -m --output=avail $PREFIX | tail -1) > 1200)) || fail "1.2 GB must be free under $PREFIX."
    make_work

    local python wheels release previous old
    if [[ -e $source_dir/bundle.txt ]]; then prepare_from_bundle; else prepare_from_checkout; fi
    release=$(mktemp -d "$PREFIX/releases/$(date +%Y%m%d).XXXX")
    unfinished=$release
    chmod 755 "$release"
    build_release
    set_up_system
    reload_system

    previous=$(readlink $PREFIX/current || true)
    wait_for_meals
    unfinished=""
    switch_to "$release"
    if [[ -z $previous ]]; then
        systemctl -q enable feedctl
    elif systemd_is_running && ! systemctl try-restart feedctl; then
        switch_to "$previous"
        systemctl restart feedctl || fail "neither release starts, so no fish are fed. See journalctl -u feedctl."
        fail "the new release did not start, so the old one is back. See journalctl -u feedctl."
    fi
    for old in "$PREFIX"/releases/*; do [[ $old == "$release" ]] || rm -rf "$old"; done

    if [[ -n $previous ]]; then
        say "upgraded."
    elif [[ -e $CONFIG_DIR/feedctl.toml ]]; then
        say "installed. Next: sudo systemctl start feedctl"
    else
        say "installed. Next: sudo feedctl init && sudo systemctl start feedctl"
    fi
}

# ---- Uninstall

uninstall() {
    [[ $# == 0 || $* == --purge ]] || fail "uninstall takes only --purge."
    need_root
    if [[ -e $UNIT ]]; then
        if systemd_is_running; then systemctl stop feedctl; fi
        systemctl -q disable feedctl
    fi
    if grep -qsxF "$BRLTTY_MARK" $BRLTTY_RULES; then rm $BRLTTY_RULES; fi
    rm -rf $UNIT $RULES $COMMAND $PREFIX
    reload_system
    if [[ $* != --purge ]]; then
        say "removed. The fish are no longer fed. $CONFIG_DIR and $STATE_DIR were kept."
        return
    fi
    rm -rf $CONFIG_DIR $STATE_DIR $UNIT.d
    if id feedctl &>/dev/null; then gpasswd -M "" feedctl && userdel feedctl; fi
    if getent group feedctl >/dev/null; then groupdel feedctl; fi
    say "removed, with the config and the records. The fish are no longer fed."
}

# ---- Bundle

bundle() {
    local file=${1:-} machine=aarch64 version=3.11 glibc
    [[ $file == *.tar && -w $(dirname "$file") ]] || fail "name the bundle: a .tar file in a folder you can write."
    [[ -e $source_dir/pyproject.toml ]] || fail "a bundle is made from a checkout."
    shift
    while (($#)); do
        case "$1 ${2:-}" in
        "--arch arm64" | "--arch aarch64") machine=aarch64 ;;
        "--arch amd64" | "--arch x86_64") machine=x86_64 ;;
        "--python own" | "--python 3.1"[1-9]) version=$2 ;;
        "--python 3.10") fail "Python 3.10 is too old. Give --python own, and the bundle brings a newer one." ;;
        *) usage >&2 && exit 2 ;;
        esac
        shift 2
    done
    make_work
    make_tools python3
    local packed=$work/feedctl-bundle platforms=(--platform "manylinux2014_$machine")
    mkdir "$packed"
    if [[ $version == own ]]; then
        fetch_python $machine "$packed/python"
        version=$OWN_PYTHON
    fi
    for ((glibc = 17; glibc <= NEWEST_GLIBC; glibc++)); do platforms+=(--platform "manylinux_2_${glibc}_$machine"); done
    fetch_wheels "$packed/wheels" --python-version "$version" "${platforms[@]}"
    echo "$machine $version" >"$packed/bundle.txt"
    tar -C "$source_dir" --exclude build --exclude __pycache__ -c deploy systemd docs README.md | tar -C "$packed" -x
    tar -C "$work" --owner 0 --group 0 -cf "$file" feedctl-bundle
    say "on the board: tar -xf $(basename "$file") && sudo feedctl-bundle/deploy/install.sh"
}

case ${1:-} in
"") install_or_upgrade ;;
uninstall) uninstall "${@:2}" ;;
bundle) bundle "${@:2}" ;;
-h | --help) usage ;;
*) usage >&2 && exit 2 ;;
esac

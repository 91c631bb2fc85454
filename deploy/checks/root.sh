# shellcheck shell=bash disable=SC2154
# A fresh Debian root for the checks that source this file. They set `root` and `checkout`.

# Takes debootstrap's options. SUITE picks the release.
make_root() {
    debootstrap --variant=minbase "$@" "${SUITE:-bookworm}" "$root" >/dev/null
    cp -L /etc/resolv.conf /etc/hosts "$root/etc/"
    cp /etc/ssl/certs/ca-certificates.crt "$root/etc/ssl/certs/"
}

copy_checkout() {
    rm -rf "${root:?}/checkout"
    mkdir "$root/checkout"
    git -C "$checkout" ls-files -z -co --exclude-standard | tar -C "$checkout" --null -T - -c | tar -C "$root/checkout" -x
}

# The mounts are private to this call, and so is the network if --net is given.
inside() {
    # shellcheck disable=SC2016
    unshare --mount "$@" bash -c 'mount -t proc proc "$0/proc" && mount --rbind /dev "$0/dev" &&
        exec chroot "$0" env -i PATH=/usr/local/bin:/usr/bin:/usr/sbin:/bin:/sbin LANG=C.UTF-8 \
        PIP_CERT=/etc/ssl/certs/ca-certificates.crt BUNDLE_PYTHON="${BUNDLE_PYTHON:-3.11}" \
        bash -euo pipefail -c "$(cat)"' "$root"
}

#!/bin/bash
# Installs the arm64 bundle on an emulated Cortex-A53, and compares each shipped model there with this machine.
#   sudo deploy/checks/arm64.sh FOLDER
# Needs debootstrap, qemu-user-static and the checkout's .venv. The first run builds FOLDER, which takes some
# minutes; later runs reuse it, and compare the checkout's present code and models.
set -euo pipefail
checkout=$(readlink -f "$(dirname "$0")/../..")
folder=$(readlink -m "${1:?name a folder for the arm64 root}")
root=$folder/root site=$folder/site

arm_python() {
    PYTHONHOME=$root/usr PYTHONPATH=$checkout:$site PYTHONPYCACHEPREFIX=$folder/pycache \
        qemu-aarch64-static -cpu cortex-a53 -L "$root" "$root/usr/bin/python3.11" "$@"
}

if [[ ! -e $root/proc/cpuinfo ]]; then
    # The packages are only unpacked, so no binfmt handler is needed.
    debootstrap --arch=arm64 --variant=minbase --include=python3,libstdc++6 --download-only bookworm "$folder/debs" \
        >/dev/null
    mkdir -p "$root/proc"
    for package in "$folder"/debs/var/cache/apt/archives/*.deb; do dpkg-deb -x "$package" "$root"; done
    # ONNX Runtime reads the processor's features from here.
    for ((core = 0; core < $(nproc); core++)); do
        printf 'processor\t: %s\nFeatures\t: fp asimd evtstrm aes pmull sha1 sha2 crc32 cpuid\n' $core
        printf 'CPU implementer\t: 0x41\nCPU architecture: 8\nCPU variant\t: 0x0\nCPU part\t: 0xd03\nCPU revision\t: 4\n\n'
    done >"$root/proc/cpuinfo"
fi

wanted=$(cat "$checkout/pyproject.toml" "$checkout/constraints.txt" | cksum)
if [[ $(cat "$folder/installed" 2>/dev/null) != "$wanted" ]]; then
    rm -rf "$site" "$folder/feedctl-bundle"
    "$checkout/deploy/install.sh" bundle "$folder/bundle.tar" --arch arm64
    tar -C "$folder" -xf "$folder/bundle.tar"
    wheels=$folder/feedctl-bundle/wheels
    pip=("$wheels"/pip-*.whl)
    # The emulated pip itself decides whether these wheels fit its platform, and whether any is lacking.
    arm_python "${pip[0]}/pip" -q --isolated install --no-index --find-links "$wheels" --only-binary :all: \
        --no-compile --root-user-action ignore --target "$site" feedctl
    echo "$wanted" >"$folder/installed"
fi

models=$checkout/deploy/checks/same_outputs.py
"$checkout/.venv/bin/python" "$models" record "$folder/outputs"
arm_python "$models" compare "$folder/outputs"

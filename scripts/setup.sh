# Installs what is missing. The other scripts source this file; it writes only to standard error.
# shellcheck shell=bash

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
tools=$root/.tools
target=${CARGO_TARGET_DIR:-$root/target}

# isl is built from source with autotools.
need_build_tools() {
    need_packages build-essential autoconf automake libtool
    PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin
    command -v cargo >/dev/null || fail "Rust 1.95 or later is needed: install it from https://rustup.rs"
}

# OpenCL and Vulkan on the processor, and the libraries that a window loads.
need_devices() {
    need_packages ocl-icd-libopencl1 pocl-opencl-icd libvulkan1 mesa-vulkan-drivers \
        libxkbcommon-x11-0 libxcursor1 libxi6 libx11-xcb1
}

# The peer: a reference for tests and benchmarks, which fusescope itself never calls.
need_llvm() {
    need_packages mlir-22-tools libmlir-22 llvm-22-tools clang-22
}

need_packages() {
    if ! command -v apt-get >/dev/null; then
        echo "There is no apt-get here, so this system's own versions of these must be installed: $*" >&2
        return
    fi
    local package missing=()
    for package in "$@"; do
        [[ $(dpkg-query -W -f='${db:Status-Status}\n' "$package" 2>/dev/null) =~ (^|$'\n')installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    echo "Installing ${missing[*]}" >&2
    # One source that cannot be reached fails the update, though the others may have all that is needed.
    apt_get update || true
    apt_get install --no-install-recommends "${missing[@]}"
}

apt_get() {
    local command=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -y -o DPkg::Lock::Timeout=300 "$@")
    if ((EUID != 0)); then
        command -v sudo >/dev/null || { echo "There is no sudo here. As root, run: apt-get $*" >&2 && return 1; }
        command=(sudo "${command[@]}")
    fi
    "${command[@]}" </dev/null >&2
}

# The Python packages of requirements.txt, in a virtual environment that git ignores.
need_python_tools() {
    if ! cmp -s "$root/scripts/requirements.txt" "$tools/installed.txt"; then
        python3 -c 'import ensurepip' 2>/dev/null || need_packages python3-venv
        python3 -m venv --clear "$tools"
        "$tools/bin/python" -m pip install --quiet --disable-pip-version-check -r "$root/scripts/requirements.txt" >&2
        cp "$root/scripts/requirements.txt" "$tools/installed.txt"
    fi
}

# The peer of the kernels, and their exporter. PyPI's PyTorch would bring gigabytes of CUDA libraries.
need_pytorch() {
    local prefix=$root/.torch
    rm -rf "$prefix"
    micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge python=3.11 pytorch-cpu=2.13 pip >&2
    "$prefix/bin/python" -m pip install --quiet --no-deps torch-mlir >&2
    "$prefix/bin/python" -m pip install --quiet transformers >&2
    # PyPI's NumPy comes with OpenBLAS, whichever BLAS PyTorch has.
    "$prefix/bin/python" -m pip install --quiet --force-reinstall --no-deps numpy >&2
    touch "$prefix/installed"
}

use_nvrtc() {
    local nvrtc=("$tools"/lib/python*/site-packages/nvidia/cuda_nvrtc/lib)
    export LD_LIBRARY_PATH=${nvrtc[0]}${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
}

# Cargo finds .cargo/config.toml, and with it isl's settings, only from inside the checkout.
build_release() {
    [[ $target == /* ]] || target=$PWD/$target
    (cd "$root" && cargo build --release --locked --package fusescope --target-dir "$target" "$@") >&2
}

fail() {
    echo "error: $*" >&2
    exit 1
}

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

# PyTorch for the processor, with Triton, JAX and the exporter. PyPI's would bring gigabytes of CUDA libraries.
need_pytorch() {
    local prefix=$root/.torch
    local pip=("$prefix/bin/python" -m pip install --quiet --disable-pip-version-check --root-user-action ignore)
    if [[ ! -e $prefix/installed ]]; then
        if command -v micromamba >/dev/null; then
            local verb=create
            [[ ! -d $prefix/conda-meta ]] || verb=install
            micromamba "$verb" --quiet --yes --prefix "$prefix" --channel conda-forge python=3.11 pytorch-cpu=2.13 pip >&2
        else
            python3 -m venv "$prefix"
            "${pip[@]}" 'torch==2.13.*' >&2
        fi
        # PyPI's NumPy comes with OpenBLAS, whichever BLAS PyTorch has.
        "${pip[@]}" --force-reinstall --no-deps numpy >&2
        touch "$prefix/installed"
    fi
    "${pip[@]}" --no-deps torch-mlir 'triton==3.9.*' >&2
    "${pip[@]}" expecttest jax transformers >&2
}

# Lays the Python package out in a folder as its wheel would, around a native module that Cargo has built.
stage_python_package() {
    local folder=$1 module=$2
    rm -rf "$folder" && mkdir -p "$folder"
    cp -R "$root/python/fusescope" "$folder"
    cp "$module" "$folder/fusescope/_native.abi3.so"
    (cd "$root" && "$tools/bin/maturin" pep517 write-dist-info --metadata-directory "$folder" --interpreter python3) >&2
}

# Prints the path of the wheel.
build_wheel() {
    [[ $target == /* ]] || target=$PWD/$target
    rm -rf "$target/wheels"
    (cd "$root" && "$tools/bin/maturin" build --release --target-dir "$target" --out "$target/wheels" "$@") >&2
    echo "$target"/wheels/*.whl
}

use_nvrtc() {
    local nvidia=("$tools"/lib/python*/site-packages/nvidia)
    export LD_LIBRARY_PATH=${nvidia[0]}/cuda_nvrtc/lib:${nvidia[0]}/cu13/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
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

#!/usr/bin/env bash
# Tests AArch64 Linux from x86-64 Debian: Debian's arm64 Python and the AArch64 wheels, under QEMU.
system=aarch64
source "$(dirname "$0")/common.sh"

unpack_python() {
  local apt=(
    -qq -o APT::Architecture=arm64 -o APT::Architectures::=arm64 -o APT::Sandbox::User="$(id -un)"
    -o Dir::State="$home/apt" -o Dir::State::status="$home/apt/status" -o Dir::Cache="$home/apt"
  )
  mkdir -p "$home"/apt/{lists,archives}/partial && touch "$home/apt/status"
  apt-get "${apt[@]}" update
  apt-get "${apt[@]}" install -y --download-only --no-install-recommends python3 libstdc++6
  for package in "$home"/apt/archives/*.deb; do dpkg-deb -x "$package" "$home/root"; done
  [ -e "$home/root/lib" ] || ln -s usr/lib "$home/root/lib"
  # QEMU looks for every file under the root first, and LLVM reads this one to learn what the CPU can do.
  mkdir -p "$home/root/proc"
  printf '%s\t: %s\n' processor 0 Features "fp asimd aes crc32 atomics" \
    "CPU implementer" 0x41 "CPU part" 0xd0c >"$home/root/proc/cpuinfo"
}

install_wheels() {
  local version=$(readlink "$home/root/usr/bin/python3") pip=$home/host/bin/pip
  python3 -m venv "$home/host"
  "$pip" install -q --only-binary=:all: --target "$home/wheels" --python-version "${version#python}" \
    --platform manylinux2014_aarch64 $(printf -- '--platform manylinux_2_%s_aarch64 ' {17..36}) \
    -r <(requirements | grep -v graphviz-pure)
  # An emulated process can start only programs of the host. So clang is the host's, and cross-compiles.
  "$pip" install -q "$(clang_requirement)" graphviz-pure
  local zig=$(echo "$home"/host/lib/*/site-packages/ziglang/zig)
  mv "$zig" "$zig.host"
  printf '%s\n' '#!/bin/bash' 'exec "$0.host" "${@/#native-/aarch64-}"' >"$zig"
  chmod +x "$zig"
}

set_up() {
  unpack_python
  install_wheels
  # Python takes this script for its own executable, so the kernels that it starts are emulated too.
  cat >"$home/python" <<END
#!/bin/sh
export PYTHONHOME="$home/root/usr"
exec qemu-aarch64-static -cpu neoverse-n1 -L "$home/root" -0 "\$0" "$home/root/usr/bin/python3" "\$@"
END
  chmod +x "$home/python"
  local site=$home/root/usr/lib/python3/dist-packages
  mkdir -p "$site"
  printf '%s\n' "$home/wheels" "$home"/host/lib/*/site-packages >"$site/wheels.pth"
}

debian_packages qemu-user-static python3-venv
set_up_once
PYTHONPATH=$checkout exec "$home/python" -m pytest "${selection[@]}"

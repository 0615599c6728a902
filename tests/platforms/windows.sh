#!/usr/bin/env bash
# Tests Windows from x86-64 Debian: conda-forge's Python for Windows and the Windows wheels, under Wine.
# `micromamba` must be on the PATH.
system=windows
source "$(dirname "$0")/common.sh"

export WINEPREFIX=$home WINEDEBUG=-all WINEDLLOVERRIDES="mscoree,mshtml=" LC_ALL=C.UTF-8
# As on many a laptop, the paths of the package, of clang and of temporary files have a space and accents.
user="$home/drive_c/Zoë Müller" windows_user='C:\Zoë Müller'

# With Microsoft's C library in place of Wine's. Python's streams must be pipes.
windows() { true | WINEDLLOVERRIDES="ucrtbase=n;$WINEDLLOVERRIDES" wine "$@" 2>&1 | cat; }

copy_checkout() {
  mkdir -p "$user/enzbench"
  find "$user/enzbench" -type f -not -name '*.pyc' -delete
  git ls-files -z --cached --others --exclude-standard |
    tar -c --null --ignore-failed-read -T - | tar -x -C "$user/enzbench"
}

set_up() {
  local python=$home/drive_c/python
  wine winecfg -v win10
  for name in TEMP TMP; do wine reg add 'HKCU\Environment' /f /v $name /d "$windows_user\\temp"; done
  wineserver --wait
  micromamba create -y -q -p "$python" --platform win-64 -c conda-forge python=3.11
  cp --remove-destination "$python/ucrtbase.dll" "$home/drive_c/windows/system32"
  mkdir -p "$user/temp"
  copy_checkout
  # As the README says.
  windows "$python/python.exe" -m venv "$windows_user\\venv"
  windows "$user/venv/Scripts/python.exe" -m pip install -q --no-compile "$windows_user\\enzbench[lab]" \
    $(requirements) rpds-py==0.18.0  # For Jupyter. Later builds need a library that Wine 8 lacks.
}

command -v micromamba >/dev/null || { echo "micromamba must be on the PATH: it fetches Python for Windows."; exit 1; }
debian_packages wine wine64
set_up_once
copy_checkout
cd "$user/enzbench"
PYTHONPATH="$windows_user\\enzbench" windows ../venv/Scripts/python.exe -m pytest "${selection[@]}"

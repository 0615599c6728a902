# What the scripts that test another system from Debian share. Each sets $system, and then reads this.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

checkout=$PWD
home=${ENZBENCH_PLATFORMS:-$checkout/.venv/platforms}/$system  # All that is downloaded for the system.
mkdir -p "$home"

# The tests that every system must pass. Arguments of a script take their place.
selection=(
  tests/test_cases.py
  tests/platforms
  tests/runtime
  tests/transforms/checks/test_checks.py
  tests/backend/test_vector_math.py
  tests/frontends/llvm/test_abi.py
)
if (($#)); then selection=("$@"); fi

# Installs those of the Debian packages that are missing.
debian_packages() {
  dpkg -s "$@" >/dev/null 2>&1 && return
  local as_root=$([ "$(id -u)" = 0 ] || echo sudo)
  $as_root apt-get update -qq
  $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    -o DPkg::Lock::Timeout=600 "$@"
}

# The packages that the selected tests need, besides clang. One on each line.
requirements() {
  python3 -c 'import tomllib
print(*tomllib.load(open("pyproject.toml", "rb"))["project"]["dependencies"], sep="\n")'
  printf '%s\n' ipykernel mpmath nbclient psutil pytest pytest-xdist
}

clang_requirement() {
  python3 -c 'import tomllib
print(*tomllib.load(open("pyproject.toml", "rb"))["project"]["optional-dependencies"]["c"])'
}

# Runs the function `set_up`, unless it has finished before with the same requirements.
set_up_once() {
  local wanted=$(requirements; clang_requirement; declare -f set_up)
  [ "$(cat "$home/ready" 2>/dev/null)" = "$wanted" ] && return
  rm -rf "$home" && mkdir -p "$home"
  set_up
  echo "$wanted" >"$home/ready"
}

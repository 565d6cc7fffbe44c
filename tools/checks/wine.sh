#!/usr/bin/env bash
# Runs the main jobs and the tests of storing, indexing and moving files under Wine.
# Usage: tools/checks/wine.sh FOLDER [PYTEST_ARGUMENT...]
# FOLDER keeps that Python between runs. It needs micromamba, and Debian's wine, wine64 and
# binutils-mingw-w64-x86-64.
set -euo pipefail
place=$(realpath -m "$1")
shift
cd "$(dirname "$0")/../.."

if [ ! -e "$place/python/python.exe" ]; then
  micromamba create -y -q -p "$place/python" --platform win-64 -c conda-forge python=3.11
fi
if [ ! -d "$place/packages" ]; then
  # pip weighs markers by the running system, so what only Windows needs is named here.
  python3 -m pip install -q --platform win_amd64 --python-version 3.11 --only-binary :all: \
    --target "$place/packages" '.[models,media,web]' colorama hypothesis pytest pytest-timeout \
    pytest-xdist tifffile
  rm -r "$place/packages/cbir_index"
fi
# Rust's extensions take random numbers from a library that Wine 8 lacks.
printf 'EXPORTS\nProcessPrng = advapi32.SystemFunction036\n' >"$place/random.def"
x86_64-w64-mingw32-ld --shared -e 0 "$place/random.def" -o "$place/python/bcryptprimitives.dll"
# Wine's pipes lose track of empty messages, with which loky wakes its own thread.
sed -i 's/send_bytes(b"")/send_bytes(b".")/' "$place/packages/loky/process_executor.py"

# NumPy crashes on Wine's own C runtime.
export WINEPREFIX="$place/prefix" WINEDEBUG=-all WINEDLLOVERRIDES="mscoree,mshtml=;ucrtbase=n,b"
export WINEPATH="Z:$place/python;Z:$place/python/Library/bin"
export PYTHONPATH="Z:$PWD;Z:$place/packages"
unset CBIR_DATA
# Wine reports changes inside a renamed folder under its old name, hence the test that is left out.
[ $# -gt 0 ] || set -- -n 2 --dist loadfile -k 'not each_change_is_applied' tests/store \
  tests/cli/test_main_jobs.py tests/test_extending.py tests/copies/test_moving_spares.py \
  tests/ingest/test_{folders,index,pools,watch}.py
wine "$place/python/python.exe" -m pytest -p no:cacheprovider "$@" </dev/null 2>&1 |
  sed -u 's/wine: Read access denied for device.*//'

#!/usr/bin/env bash
# Runs the main jobs and the store's tests on a Windows Python, under Wine.
# Usage: tools/wine.sh FOLDER [PYTEST_ARGUMENT...]
# FOLDER keeps that Python between runs. It needs `wine` and `micromamba` on the PATH.
set -euo pipefail
place=$(realpath -m "$1")
shift
cd "$(dirname "$0")/.."

if [ ! -e "$place/python/python.exe" ]; then
  micromamba create -y -q -p "$place/python" --platform win-64 -c conda-forge python=3.11
fi
if [ ! -d "$place/packages" ]; then
  # pip weighs markers by the running system, so what only Windows needs is named here.
  python3 -m pip install -q --platform win_amd64 --python-version 3.11 --only-binary :all: \
    --target "$place/packages" '.[models,media,web]' colorama hypothesis pytest pytest-timeout
  rm -r "$place/packages/cbir_index"
fi
# Wine's pipes lose track of empty messages, with which loky wakes its own thread.
sed -i 's/send_bytes(b"")/send_bytes(b".")/' "$place/packages/loky/process_executor.py"

# NumPy crashes on Wine's own C runtime.
export WINEPREFIX="$place/prefix" WINEDEBUG=-all WINEDLLOVERRIDES="mscoree,mshtml=;ucrtbase=n,b"
export WINEPATH="Z:$place/python;Z:$place/python/Library/bin"
export PYTHONPATH="Z:$PWD;Z:$place/packages"
unset CBIR_DATA
[ $# -gt 0 ] || set -- tests/store tests/cli/test_main_jobs.py tests/test_extending.py
wine "$place/python/python.exe" -m pytest -p no:cacheprovider "$@" </dev/null 2>&1 | cat

#!/usr/bin/env bash
# Builds in the environment of environment.yml, and runs the Python tests there. Needs micromamba, and compiles everything.
set -euo pipefail
top=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

micromamba create --quiet --yes --prefix "$work/env" --file "$top/environment.yml" pytest pandas h5py mpi4py
inside() { micromamba run --prefix "$work/env" "$@"; }
inside pip install --no-build-isolation -C build-dir="$work/build" "$top"
inside python -m pytest --quiet "$top/tests/python" --deselect tests/python/test_manual.py

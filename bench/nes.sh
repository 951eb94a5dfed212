#!/usr/bin/env bash
# Evolution strategies beside their peers. They are installed into build/peers. Arguments go to nes.py: try --help.
set -euo pipefail
# shellcheck source=jobs/setup.sh
source "$(dirname "$0")/../jobs/setup.sh"

build infogeo >&2
python_environment "$repository/build/peers" "$repository/bench/requirements.txt"
export PATH="$repository/build/release/bin:$PATH" OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
exec "$repository/build/peers/bin/python" "$repository/bench/nes.py" "$@"

#!/usr/bin/env bash
# Networks beside PyTorch, which is installed into build/net-peers. Arguments go to net.py: try --help.
set -euo pipefail
# shellcheck source=jobs/setup.sh
source "$(dirname "$0")/../jobs/setup.sh"

build infogeo >&2
python_environment "$repository/build/net-peers" "$repository/bench/net-requirements.txt"
export PATH="$repository/build/release/bin:$PATH" OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1
exec "$repository/build/net-peers/bin/python" "$repository/bench/net.py" "$@"

#!/usr/bin/env bash
# Topic models beside their peers. They are installed into build/peers. Arguments go to topics.py: try --help.
set -euo pipefail
# shellcheck source=jobs/setup.sh
source "$(dirname "$0")/../jobs/setup.sh"

build infogeo >&2
[[ -x /usr/bin/time ]] || install_packages time
python_environment "$repository/build/peers" "$repository/bench/requirements.txt"
export PATH="$repository/build/release/bin:$PATH" OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
exec "$repository/build/peers/bin/python" "$repository/bench/topics.py" "$@"

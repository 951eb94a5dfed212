#!/usr/bin/env bash
# The geometry of distributions beside geomstats, SciPy and scikit-learn, which are installed into build/distribution-peers.
# Arguments go to distributions.py: try --help.
set -euo pipefail
# shellcheck source=jobs/setup.sh
source "$(dirname "$0")/../jobs/setup.sh"

python_environment "$repository/build/python" "$repository/tests/python/requirements.txt"
configure_with_python "$repository/build/python"
build infogeo_python >&2
python_environment "$repository/build/distribution-peers" "$repository/bench/distribution-requirements.txt"
export PATH="$repository/build/release/bin:$PATH" PYTHONPATH="$repository/build/release/python" OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
exec "$repository/build/distribution-peers/bin/python" "$repository/bench/distributions.py" "$@"

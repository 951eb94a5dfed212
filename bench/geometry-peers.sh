# shellcheck shell=bash
# Sourced: makes `python` one with infogeo and the peers, which are installed into build/geometry-peers, on one thread.
# shellcheck source=jobs/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/../jobs/setup.sh"

python_environment "$repository/build/python" "$repository/tests/python/requirements.txt"
configure_with_python "$repository/build/python"
build infogeo_python >&2
python_environment "$repository/build/geometry-peers" "$repository/bench/geometry-requirements.txt"
export PATH="$repository/build/geometry-peers/bin:$repository/build/release/bin:$PATH"
export PYTHONPATH="$repository/build/release/python" OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1

#!/usr/bin/env bash
# The workloads from Python, beside the program. Arguments go to python_rates.py: try --help.
set -euo pipefail
# shellcheck source=jobs/setup.sh
source "$(dirname "$0")/../jobs/setup.sh"

python_environment "$repository/build/python" "$repository/tests/python/requirements.txt"
configure_with_python "$repository/build/python"
build infogeo_python >&2
PYTHONPATH=$repository/build/release/python exec "$repository/build/python/bin/python" "$repository/bench/python_rates.py" "$@"

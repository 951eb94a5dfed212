#!/usr/bin/env bash
# The workloads from Python, beside the program. Arguments go to python_rates.py: try --help.
set -euo pipefail
# shellcheck source=bench/with-package.sh
source "$(dirname "$0")/with-package.sh"
run_with_package python_rates.py "$@"

#!/usr/bin/env bash
# The policy gradients beside each other, and ICA beside FastICA. Arguments go to policies.py: try --help.
set -euo pipefail
# shellcheck source=bench/with-package.sh
source "$(dirname "$0")/with-package.sh"
OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 run_with_package policies.py "$@"

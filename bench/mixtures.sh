#!/usr/bin/env bash
# The Gaussian mixture beside scikit-learn's.
set -euo pipefail
# shellcheck source=bench/with-package.sh
source "$(dirname "$0")/with-package.sh"
OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 run_with_package mixtures.py

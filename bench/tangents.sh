#!/usr/bin/env bash
# Tangent propagation with few labels. Arguments go to tangents.py: try --help.
set -euo pipefail
# shellcheck source=bench/with-package.sh
source "$(dirname "$0")/with-package.sh"
run_with_package tangents.py "$@"

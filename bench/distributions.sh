#!/usr/bin/env bash
# The geometry of distributions beside geomstats, SciPy and scikit-learn. Arguments go to distributions.py: try --help.
set -euo pipefail
# shellcheck source=bench/geometry-peers.sh
source "$(dirname "$0")/geometry-peers.sh"
exec python "$repository/bench/distributions.py" "$@"

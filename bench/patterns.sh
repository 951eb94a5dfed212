#!/usr/bin/env bash
# Shapes, subspaces and neighbour search beside geomstats and fdasrsf. Arguments go to patterns.py: try --help.
set -euo pipefail
# shellcheck source=bench/geometry-peers.sh
source "$(dirname "$0")/geometry-peers.sh"
exec python "$repository/bench/patterns.py" "$@"

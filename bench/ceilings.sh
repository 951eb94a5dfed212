#!/usr/bin/env bash
# The headline workloads against this machine's ceilings. Arguments go to ceilings.py: try --help.
set -euo pipefail
# shellcheck source=jobs/setup.sh
source "$(dirname "$0")/../jobs/setup.sh"

build infogeo >&2
PATH="$repository/build/release/bin:$PATH" exec python3 "$repository/bench/ceilings.py" "$@"

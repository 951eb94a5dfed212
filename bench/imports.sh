#!/usr/bin/env bash
# Importing beside its peers, and on more threads and ranks. The peers are installed into build/peers. Arguments go to imports.py: try --help.
set -euo pipefail
# shellcheck source=jobs/setup.sh
source "$(dirname "$0")/../jobs/setup.sh"

[[ -x /usr/bin/time ]] || install_packages time
build infogeo >&2
python_environment "$repository/build/peers" "$repository/bench/requirements.txt"
PATH="$repository/build/release/bin:$PATH" exec "$repository/build/peers/bin/python" "$repository/bench/imports.py" "$@"

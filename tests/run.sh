#!/usr/bin/env bash
# Installs what is missing, builds, and runs every test. Arguments go to ctest: tests/run.sh -R Import
set -euo pipefail
# shellcheck source=jobs/setup.sh
source "$(dirname "$0")/../jobs/setup.sh"

need_programs bzip2:bzip2 xz:xz-utils zstd:zstd python3:python3 file:file
python_environment "$repository/build/python" "$repository/tests/python/requirements.txt"
configure_with_python "$repository/build/python"
build all
if [[ -n ${INFOGEO_DATA:-} ]]; then INFOGEO_DATA=$(realpath -m "$INFOGEO_DATA"); fi
cd "$repository"
ctest --preset release --parallel "$(nproc)" --no-tests=error "$@"

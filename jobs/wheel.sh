#!/usr/bin/env bash
# Makes a wheel that carries its libraries and the CUDA module, for the python3 on PATH and for any Linux whose glibc
# is as new as this one's.
# Usage: jobs/wheel.sh FOLDER
set -euo pipefail
# shellcheck source=jobs/setup.sh
source "$(dirname "$0")/setup.sh"

if (($# != 1)) || [[ $1 == -* ]]; then
  echo "Usage: $0 FOLDER" >&2
  exit 2
fi
mkdir -p "$1"
plain_wheel python3
[[ -e $repository/build/release/lib/libinfogeo_cuda.so ]] || echo "Warning: nvcc was not found, so this wheel has no CUDA module." >&2

rm -rf "$wheel_folder/repaired"
PATH=$wheel_folder/tools/bin:$PATH
if ! auditwheel repair --wheel-dir "$wheel_folder/repaired" "$wheel_folder"/plain/*.whl 2>"$wheel_folder/auditwheel.log"; then
  cat "$wheel_folder/auditwheel.log" >&2
  exit 1
fi
wheel=$(basename "$wheel_folder"/repaired/*.whl)
mv "$wheel_folder/repaired/$wheel" "$1/"
echo "$1/$wheel: $(($(stat -c %s "$1/$wheel") >> 20)) MiB"

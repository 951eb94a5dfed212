#!/usr/bin/env bash
# Compiles the hot kernels as a user's build does, with the oldest nvcc that we support and for other cards than
# the usual build's, and reads the E-step's inner loop in the disassembly. Needs micromamba.
set -euo pipefail
# shellcheck source=jobs/setup.sh
source "$(dirname "$0")/../../jobs/setup.sh"

# compile_hot_kernels NVCC ARCHITECTURES
compile_hot_kernels() {
  local folder objects
  folder=$repository/build/nvcc-$("$1" --version | grep -oP 'release \K[0-9.]+')
  cmake -S "$repository" -B "$folder" -G Ninja -DINFOGEO_TESTS=OFF -DINFOGEO_BENCHMARKS=OFF \
    -DCMAKE_CUDA_COMPILER="$1" -DCMAKE_CUDA_ARCHITECTURES="$2" >/dev/null
  mapfile -t objects < <(ninja -C "$folder" -t targets all |
    grep -oE '^kernels/.*/infogeo_cuda(_common)?.dir/cuda/(evolution|fit_[a-z_]*|shard|spd_fused|topics).cu.o')
  ((${#objects[@]} == 8))
  ninja -C "$folder" -j "$(nproc)" "${objects[@]}" | tee "$folder/log"
  if grep -i warning "$folder/log"; then exit 1; fi
}

oldest=${XDG_CACHE_HOME:-$HOME/.cache}/infogeo/cuda-12.4
conda_environment "$oldest" cuda-nvcc-impl=12.4 cuda-cccl cuda-cudart-dev cuda-cudart-static cuda-version=12.4
compile_hot_kernels "$oldest/bin/nvcc" "86-real;90-real"
if nvcc --list-gpu-code 2>/dev/null | grep -q sm_120; then compile_hot_kernels nvcc 120-real; fi

disassembler=${XDG_CACHE_HOME:-$HOME/.cache}/infogeo/disassembler
conda_environment "$disassembler" cuda-cuobjdump cuda-nvdisasm cuda-version=13.0
for folder in nvcc-12.4 release; do
  object=$repository/build/$folder/kernels/CMakeFiles/infogeo_cuda.dir/cuda/fit_in_tiles.cu.o
  PATH=$disassembler/bin:$PATH cuobjdump -sass -arch sm_90 "$object" | python3 "$repository/tests/install/dense_sweep.py"
done

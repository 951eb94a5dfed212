#!/usr/bin/env bash
# Builds and tests in conda-forge environments, which stand for other clusters. Needs micromamba.
# Usage: conda_test.sh [ENVIRONMENT...]
#   hdf5-2   environment.yml with HDF5 2 and Open MPI 5, and no CUDA or matio
#   mpich    the same with MPICH, HDF5 1.14, g++ 12 and CUDA 12.4
set -euo pipefail
top=$(cd "$(dirname "$0")/../.." && pwd)
(($# > 0)) || set -- hdf5-2 mpich

for name in "$@"; do
  work=$top/build/conda-$name
  mkdir -p "$work"
  case $name in
    hdf5-2)
      sed 's/hdf5=\*/hdf5=2.*/; /libmatio/d' "$top/environment.yml" >"$work/environment.yml"
      packages=() options=(-C cmake.define.INFOGEO_CUDA=OFF -C cmake.define.INFOGEO_MATIO=OFF)
      ;;
    mpich)
      sed 's/hdf5=\*/hdf5=1.14.*/; s/- openmpi/- mpich/; s/=13$/=12/' "$top/environment.yml" >"$work/environment.yml"
      packages=(cuda-version=12.4 cuda-nvcc-impl cuda-cudart-static cuda-nvtx-dev libcublas-dev libcusolver-dev libcusparse-dev)
      options=(-C "cmake.define.CMAKE_CUDA_COMPILER=$work/env/bin/nvcc" -C cmake.define.CMAKE_CUDA_ARCHITECTURES=89-real)
      ;;
    *) echo "There is no environment '$name'" >&2 && exit 2 ;;
  esac
  micromamba create --yes --prefix "$work/env" --file "$work/environment.yml" pytest pandas h5py mpi4py "${packages[@]}" >"$work/create.log"
  inside=(micromamba run --prefix "$work/env")
  "${inside[@]}" pip install --quiet gymnasium mpmath pillow
  "${inside[@]}" pip install --no-build-isolation -C build-dir="$work/build" "${options[@]}" "$top"
  # One page needs the peers' packages, and another Snowball.
  "${inside[@]}" python -m pytest --quiet "$top/tests/python" --deselect tests/python/test_manual.py -k 'not corpora.md'
  if [[ $name == mpich ]]; then "$top/tests/jobs/mpich_test.sh" "$work/env/bin"; fi
done

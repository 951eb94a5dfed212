#!/usr/bin/env bash
# Makes the wheel, installs it in a root that has only glibc, a shell and Python, and runs the README's examples there.
# Needs micromamba.
# Usage: wheel_test.sh [PYTHON_VERSION...]    the default is 3.11 and 3.12
set -euo pipefail
# shellcheck source=jobs/setup.sh
source "$(dirname "$0")/../../jobs/setup.sh"
# shellcheck source=tests/install/bare_root.sh
source "$repository/tests/install/bare_root.sh"
(($# > 0)) || set -- 3.11 3.12

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
make_bare_root "$work/root"
cp /usr/share/dictd/foldoc.* "$root/tmp/"
# shellcheck disable=SC2016 # the backticks are Markdown's
sed -n '/^```python/,/^```/{/```/!p}' "$repository/README.md" >"$root/tmp/readme.py"
cat >"$root/tmp/user.sh" <<'USER'
cd /tmp
python3 -m venv --clear env
PATH=$PWD/env/bin:$PATH
SECONDS=0
pip install --quiet --no-index --find-links wheels infogeo
echo "Installed in $SECONDS s"
python -c 'exec(open("readme.py").read()); assert abs(logs[1, 0, 0] - np.log(2)) < 1e-12 and abs(best).max() < 1e-3'
infogeo corpus import foldoc.index -o corpus.h5 --overwrite
infogeo lda train corpus.h5 -o model.h5 --topics 20 --overwrite
infogeo topics show model.h5 | grep -E '%  .*\b(language|programming)\b'
infogeo topics report model.h5 corpus.h5 -o report.html --overwrite
infogeo doctor >doctor.txt

for command in "infogeo info model.h5" "python readme.py"; do
  if OMPI_COMM_WORLD_SIZE=2 OMPI_COMM_WORLD_RANK=0 $command 2>refusal; then exit 1; fi
  grep -q "wheel, which cannot use a site's MPI" refusal
done
USER

for version in "$@"; do
  python_prefix=$repository/build/python$version
  conda_environment "$python_prefix" "python=$version"
  PATH=$python_prefix/bin:$PATH "$repository/jobs/wheel.sh" "$root/tmp/wheels"
  "$python_prefix/bin/python" -m pip download --quiet --only-binary :all: --dest "$root/tmp/wheels" "$root"/tmp/wheels/infogeo-*-cp"${version/./}"-manylinux*.whl
  # manylinux takes these from the system, and so does NumPy.
  mkdir -p "$root/usr/lib"
  cp -L "$(g++ -print-file-name=libstdc++.so.6)" "$(g++ -print-file-name=libgcc_s.so.1)" "$python_prefix"/lib/lib{z,expat}.so.1 "$root/usr/lib/"
  in_bare_root bash -e /tmp/user.sh

  [[ -e $repository/build/release/lib/libinfogeo_cuda.so ]] || continue
  grep 'no NVIDIA driver' "$root/tmp/doctor.txt"
  # Libraries that only tell a version lie where NVIDIA's packages put the real ones.
  packages=$root/tmp/env/lib/python$version/site-packages
  cuda=$(grep -oP 'CUDA runtime +\K[0-9]+' "$root/tmp/doctor.txt")
  mkdir -p "$packages"/nvidia/{"cu$cuda",nccl}/lib
  grep -oP '\(\Klib(cublas|cusolver|nccl)\.so\.[0-9]+' "$root/tmp/doctor.txt" | while read -r library; do
    folder=cu$cuda
    if [[ $library == libnccl* ]]; then folder=nccl; fi
    printf 'int %s() { return 0; }\n' cublasGetProperty cusolverGetProperty ncclGetVersion |
      gcc -x c - -shared -o "$packages/nvidia/$folder/lib/$library"
  done
  (($(in_bare_root /tmp/env/bin/infogeo doctor | grep -c site-packages/nvidia) == 3))
done
echo "The wheel passed."

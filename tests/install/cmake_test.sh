#!/usr/bin/env bash
# Installs a build, moves the installation, and uses it from an outside project with the checkout hidden.
# Usage: cmake_test.sh BUILD_FOLDER
set -euo pipefail
build=$(realpath "$1")
top=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
set -x

cmake --install "$build" --prefix first >/dev/null
mv first prefix
cp -r "$top/tests/install/outside" "$top/jobs/mpirun-here.sh" .
if grep -rIF -e "$top/" -e "$build" prefix; then exit 1; fi
if readelf -d prefix/bin/infogeo prefix/lib/*.so | grep -F "$build"; then exit 1; fi

cat >user.sh <<'USER'
PATH=$PWD/prefix/bin:$PATH
cmake -S outside -B outside/build -DCMAKE_PREFIX_PATH="$PWD/prefix" -DCMAKE_CXX_FLAGS='-Wall -Wextra -Werror' >/dev/null
cmake --build outside/build
infogeo corpus generate -o corpus.h5 --documents 600 --terms 200 --topics 8
./mpirun-here.sh -n 2 infogeo lda train corpus.h5 -o model.h5 --topics 8 2>train.log
./mpirun-here.sh -n 3 outside/build/shards
./mpirun-here.sh -n 3 env INFOGEO_REPLICATED_CELLS=0 outside/build/shards
./mpirun-here.sh -n 2 outside/build/outside >outside.log
infogeo topics eval model.h5 corpus.h5 --allow-seen --json >model.json
infogeo topics eval outside.h5 corpus.h5 --allow-seen --json >outside.json
USER
if unshare --mount true 2>/dev/null; then
  # shellcheck disable=SC2016
  unshare --mount bash -ec 'mount -t tmpfs none "$1"; mount -t tmpfs none "$2"; source user.sh' - "$build" "$top"
else
  bash -e user.sh
fi
cmp model.json outside.json
score=$(grep -oP '"heldout_log_likelihood":\K[^,]*' model.json)
diff outside.log - <<EXPECTED
ranks 2
root 3
square 81
stop target
score $(LC_ALL=C printf %.10f "$score")
'lda train' has no setting 'topicks'
Did you mean --topics?
EXPECTED
if [[ -e $build/lib/libinfogeo_cuda.so ]] && grep -F "CUDA module" train.log; then exit 1; fi

# complete_line WORD...: what bash offers for the last one.
complete_line() {
  COMP_WORDS=(infogeo "$@") COMP_CWORD=$#
  _infogeo
  echo "${COMPREPLY[*]}"
}
# shellcheck disable=SC1091
PATH=$work/prefix/bin:$PATH source prefix/share/bash-completion/completions/infogeo
[[ $(complete_line m) == "mixture manifold metric" ]]
[[ $(complete_line topics ev) == eval ]]
[[ $(complete_line lda train c.h5 --learn) == "--learn-alpha --learn-eta" ]]
[[ $(complete_line manifold mean --metric l) == log-euclidean ]]
[[ $(complete_line doctor --device = c) == "cpu cuda" ]]
[[ -z $(complete_line lda train corp) ]]

cpack --config "$build/CPackConfig.cmake" -G TGZ -B packages >/dev/null
tar -xzf packages/*.tar.gz -C packages --strip-components=1
packages/bin/infogeo info model.h5 >/dev/null
command -v dpkg-shlibdeps >/dev/null || exit 0
cpack --config "$build/CPackConfig.cmake" -G DEB -B packages >/dev/null
[[ $(dpkg-deb --field packages/*.deb Depends) == *libhdf5* ]]
dpkg-deb --extract packages/*.deb root
diff <(cd root/usr && find . | sort) <(cd prefix && find . | sort)

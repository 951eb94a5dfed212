#!/usr/bin/env bash
# Installs the committed tree into clean virtual environments, in each of pip's three ways. Needs a package index.
# The first way compiles everything, and the others take its engine. Arguments go to each build, as in
# -C cmake.define.INFOGEO_WERROR=ON, with which ccache has the objects of .ci/run.
set -euo pipefail
top=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export TMPDIR=$work CCACHE_NOHASHDIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
export CXX=${CXX:-c++} # CMake's name for it, since ccache tells compilers apart by name
unset PYTHONPATH

python3 -m venv builder
builder/bin/pip install --quiet --upgrade pip
pip() { builder/bin/pip --quiet --python "$1/bin/python" "${@:2}"; }

check() {
  "$1/bin/infogeo" corpus generate -o corpus.h5 --documents 300 --terms 100 --overwrite --quiet
  "$top/jobs/mpirun-here.sh" -n 2 "$1/bin/infogeo" lda train corpus.h5 -o model.h5 --topics 5 --overwrite --quiet
  "$1/bin/python" - <<'PYTHON'
import pathlib, shutil, infogeo

package = pathlib.Path(infogeo.__file__).parent
assert "site-packages" in package.parts and (package / "py.typed").exists() and (package / "_core.pyi").exists()
assert (infogeo.LDA(5).fit("corpus.h5").components_ == infogeo.LDA.load("model.h5").components_).all()
try:
    infogeo.spd.logm([[1.0]], device="cuda")
except infogeo.InputError as error:
    assert ("CUDA module" not in str(error)) == bool(shutil.which("nvcc")), error
PYTHON
  echo "pip: $1 works"
}

export CCACHE_BASEDIR=$work
git clone --quiet "$top" checkout
for way in folder wheel git; do python3 -m venv --without-pip $way; done
pip folder install ./checkout "$@"
set -- "$@" -C cmake.define.INFOGEO_BUILT_ENGINE="$work/checkout/build/wheel" -C build-dir="$work/again"
builder/bin/pip --quiet wheel --no-deps ./checkout "$@"
rm -rf again
pip wheel install ./infogeo-*.whl
pip git install "git+file://$work/checkout" "$@"
rm -rf checkout again
for way in folder wheel git; do check $way; done

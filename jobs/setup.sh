#!/usr/bin/env bash
# Installs what is missing, saying so, and configures build/release. The other scripts source it.
# It goes by what works, not by what dpkg lists, so libraries from a cluster's modules count.

repository=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

library_packages=(libopenmpi-dev libhdf5-dev libhwy-dev libfmt-dev libcli11-dev nlohmann-json3-dev
  libtomlplusplus-dev libarchive-dev libmatio-dev zlib1g-dev libicu-dev librandom123-dev libeigen3-dev
  libgtest-dev libgmock-dev libbenchmark-dev libboost-dev libboost-context-dev libopenblas-openmp-dev liblapacke-dev
  libbz2-dev libexpat1-dev libstemmer-dev libpng-dev libjpeg-dev libre2-dev liblzf-dev pkgconf
  liblucene8-java)

# install_packages PACKAGE...
install_packages() {
  local as_root=()
  if ((EUID != 0)); then as_root=(sudo); fi
  if ! command -v apt-get >/dev/null || { ((EUID != 0)) && ! command -v sudo >/dev/null; }; then
    echo "Missing, and cannot be installed from here: $*" >&2
    echo "Those are Debian's names. Load the modules that provide them, or ask an administrator." >&2
    return 1
  fi
  echo "Installing with apt-get: $*" >&2
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

# need_programs PROGRAM:PACKAGE...
need_programs() {
  local pair missing=()
  for pair in "$@"; do
    command -v "${pair%%:*}" >/dev/null || missing+=("${pair#*:}")
  done
  if ((${#missing[@]} > 0)); then install_packages "${missing[@]}"; fi
}

# A build works without Lucene's stop words, so a failure to install them ends nothing.
want_stop_words() {
  [[ -d /usr/share/maven-repo/org/apache/lucene/lucene-analyzers-common/8.x ]] || install_packages liblucene8-java || true
}

# configure PRESET [CMAKE_ARGUMENT...]
configure() {
  local log="$repository/build/configure-$1.log" package missing=()
  local command=(cmake -S "$repository" --preset "$@")
  need_programs "${CXX:-g++}:g++" cmake:cmake ninja:ninja-build mpirun:openmpi-bin
  mkdir -p "$repository/build"
  if "${command[@]}" >"$log" 2>&1; then return; fi

  for package in "${library_packages[@]}"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  if ((${#missing[@]} > 0)) && install_packages "${missing[@]}" && "${command[@]}" --fresh >"$log" 2>&1; then return; fi
  tail -n 20 "$log" >&2
  echo "CMake failed; its whole output is in $log" >&2
  return 1
}

# python_environment FOLDER REQUIREMENTS_FILE [PYTHON]
python_environment() {
  if cmp -s "$2" "$1/requirements.txt"; then return; fi
  local python=${3:-python3}
  need_programs "$python:python3"
  "$python" -c 'import ensurepip' 2>/dev/null || install_packages python3-venv
  echo "Installing $2 into $1" >&2
  "$python" -m venv --clear "$1"
  "$1/bin/python" -m pip install --quiet --disable-pip-version-check -r "$2"
  cp "$2" "$1/requirements.txt"
}

need_python_headers() {
  [[ -e $("$1" -c 'import sysconfig; print(sysconfig.get_path("include"))')/Python.h ]] || install_packages python3-dev
}

# configure_with_python VIRTUAL_ENVIRONMENT: from then on, build/release/python has the package.
configure_with_python() {
  need_python_headers "$1/bin/python"
  configure release -DINFOGEO_PYTHON=ON -DPython_EXECUTABLE="$1/bin/python"
}

# build TARGET...
build() {
  configure release
  cmake --build "$repository/build/release" --parallel "$(nproc)" --target "$@"
}

# plain_wheel PYTHON makes $wheel_folder/plain/*.whl, which uses this system's libraries. The engine is that of
# build/release, so each further Python costs seconds.
plain_wheel() {
  want_stop_words
  build infogeo infogeo_session
  need_programs "$1:python3"
  wheel_folder=$repository/build/wheel-$("$1" -c 'import sysconfig; print(sysconfig.get_config_var("SOABI"))')
  [[ -x $wheel_folder/tools/bin/python ]] || rm -rf "$wheel_folder"
  python_environment "$wheel_folder/tools" "$repository/jobs/wheel-requirements.txt" "$1"
  need_python_headers "$1"
  rm -rf "$wheel_folder/plain"
  "$wheel_folder/tools/bin/python" -m pip wheel --quiet --disable-pip-version-check --no-build-isolation --no-deps \
    --wheel-dir "$wheel_folder/plain" --config-settings build-dir="$wheel_folder/cmake" \
    --config-settings cmake.define.INFOGEO_BUILT_ENGINE="$repository/build/release" \
    --config-settings cmake.define.INFOGEO_CUDA=OFF "$repository"
}

# conda_environment FOLDER PACKAGE... makes it from conda-forge, unless it is there with those packages.
conda_environment() {
  if [[ $(cat "$1/packages.txt" 2>/dev/null) == "${*:2}" ]]; then return; fi
  command -v micromamba >/dev/null || { echo "This needs micromamba, to install from conda-forge: ${*:2}" >&2 && return 1; }
  echo "Installing into $1: ${*:2}" >&2
  rm -rf "$1"
  micromamba create --yes --prefix "$1" --override-channels --channel conda-forge "${@:2}" >/dev/null &&
    echo "${*:2}" >"$1/packages.txt"
}

if [[ ${BASH_SOURCE[0]} == "$0" ]]; then
  want_stop_words
  configure release
fi

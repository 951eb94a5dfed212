# shellcheck shell=bash
# For benchmarks whose peers are among the tests' requirements.
# shellcheck source=jobs/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/../jobs/setup.sh"

# run_with_package SCRIPT ARGUMENT...: builds the Python package, and runs a script of bench/ with it.
run_with_package() {
  python_environment "$repository/build/python" "$repository/tests/python/requirements.txt"
  configure_with_python "$repository/build/python"
  build infogeo_python >&2
  PYTHONPATH=$repository/build/release/python exec "$repository/build/python/bin/python" "$repository/bench/$1" "${@:2}"
}

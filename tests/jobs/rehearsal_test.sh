#!/usr/bin/env bash
# Rehearses a GPU node's three commands from the bundle, in a bare root with Python 3.12, against the emulated module
# and PyTorch and JAX on the CPU. Needs micromamba, and a build with the tests.
# Usage: rehearsal_test.sh BUNDLE.tar.gz [STEPS]    STEPS of the topic model; the default is a few
set -euo pipefail
# shellcheck source=jobs/setup.sh
source "$(dirname "$0")/../../jobs/setup.sh"
# shellcheck source=tests/install/bare_root.sh
source "$repository/tests/install/bare_root.sh"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
python_prefix=${XDG_CACHE_HOME:-$HOME/.cache}/infogeo/node-python
conda_environment "$python_prefix" python=3.12 'pytorch=*=cpu_generic*' jax 'jaxlib=*=cpu*' scikit-learn
make_bare_root "$work/root"
tar -xzf "$1" -C "$root/opt"

# The emulator stands for the driver and the toolkit, and brings its own libraries.
built=$repository/build/release
mkdir "$root/emulator"
cp "$built"/tests/lib{infogeo_cuda_emulated.so,cublas.so.*,cusolver.so.*,nccl.so.2} "$repository/tests/jobs/fake_tools/ncu" "$root/emulator/"
cp "$built/tests/library_bench_emulated" "$root/opt/infogeo/bin/library_bench"
ldd "$root"/emulator/*.so* | grep -oE '/[^ ]*/lib(infogeo_emulator|boost_context|lapacke|lapack|blas|tmglib)\.so[^ ]*' | sort -u | xargs cp -L -t "$root/emulator"
patchelf --set-rpath /emulator:/opt/infogeo/lib:/opt/infogeo/lib/c++ "$root"/emulator/*.so* "$root/opt/infogeo/bin/library_bench"

in_bare_root env PYTHONPATH=/opt/infogeo/python python3 -c 'import infogeo; infogeo.run("doctor", quiet=True); import sklearn.decomposition, torch'
grep -q 'package, for Python 3.12$' "$root/opt/infogeo/README"

for command in proof variants profile; do
  in_bare_root env PATH=/usr/bin:/python/bin:/emulator INFOGEO_CUDA_MODULE=/emulator/libinfogeo_cuda_emulated.so \
    INFOGEO_CUDA_LIBRARIES=/emulator INFOGEO_EMULATOR_STEPS="${2:-}" /opt/infogeo/gpu-check --folder /tmp/out "$command" ||
    { tail -n 150 "$root/tmp/out/$command.txt" && exit 1; }
done

cd "$root/tmp/out"
(($(find . -type f | wc -l) <= 8))
diff <(grep -h '^skip' ./*.txt | cut -d: -f1 | sort) <(printf 'skip  %s\n' benchmarks {figures,tensors}' of cupy' memcheck racecheck | sort)
python3 "$repository/bench/gpu/tables.py" . | tee "$work/tables"
(($(grep -cE '^\| (LDA|SPD|Fisher|K-FAC|xNES).* of .* \| (PyTorch|JAX|cuSOLVER|cuBLAS)' "$work/tables") == 7))
(($(grep -cE '^\| `.* ([0-9]+) of \1 ' "$work/tables") == 11))
(($(grep -cE '^\| `.* 122 ' "$work/tables") == 11))
echo "The rehearsal passed."

#!/usr/bin/env bash
# The bundle runs from another folder on its own libraries, alone and on two ranks, with the same result.
# Where namespaces allow, it also runs in a root that has glibc, a shell and its tools, and nothing else.
# Usage: bundle_test.sh BUNDLE.tar.gz
set -euo pipefail
# shellcheck source=tests/install/bare_root.sh
source "$(dirname "$0")/../install/bare_root.sh"

archive=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/else where"
cd "$work/else where"
tar -xzf "$archive" --strip-components=1
if compgen -G 'lib/*emulat*'; then exit 1; fi

# Every library that a process really loads, plugins included, is the bundle's or one that any host has.
export LD_DEBUG=libs LD_DEBUG_OUTPUT=$work/loaded
bin/infogeo corpus generate -o c.h5 --documents 300
printf '\xef\xac\x81sh\nFISH\n' >words.txt # ICU's data folds these alike
bin/infogeo corpus import words.txt -o words.h5 --json | grep '"terms":1,'
bin/infogeo lda train c.h5 -o one.h5 --steps 5
bin/mpirun -n 2 bin/infogeo lda train c.h5 -o two.h5 --steps 5 --json | grep '"ranks":2'
bin/kernel_tests --gtest_filter='*Weights*' --gtest_brief=1
bin/kernel_bench --benchmark_filter=add_counts --benchmark_min_time=0.01
unset LD_DEBUG LD_DEBUG_OUTPUT
cmp one.h5 two.h5

mapfile -t ours < <(grep -lE 'initialize program: .*(bin/(infogeo|kernel_[a-z]+)|\bmpirun)$' "$work"/loaded.*)
((${#ours[@]} >= 7))
# A launcher's log starts with the shells that ran before it under the same process id.
foreign=$(for log in "${ours[@]}"; do
  awk '/transferring control/ {last = pending; pending = ""} /calling init/ {pending = pending $0 "\n"}
       END {printf "%s%s", last, pending}' "$log"
done | grep -vE "$PWD/|/(ld-linux[^/]*|lib(c|m|dl|rt|pthread|resolv|util|nss_[a-z]+|cuda|nvidia[^/]*)\.so)" || true)
if [[ -n $foreign ]]; then
  printf 'Loaded from outside the bundle:\n%s\n' "$foreign"
  exit 1
fi
echo "The bundle is self-contained."

make_bare_root "$work/root"
tar -xzf "$archive" -C "$root/opt"

# No GPU or toolkit is there. gpu-check must say so, and still prove the CPU's part.
in_bare_root /opt/infogeo/gpu-check -o /tmp/report proof bench || true
report=$root/tmp/report
grep -E '^FAILED: 27 passed, 1 failed' "$report"
grep -E '^FAIL  a usable GPU: (there is no NVIDIA driver|this build has no CUDA module)' "$report"
if [[ -e lib/libinfogeo_cuda.so ]]; then grep -E 'cuBLAS .* is not on the library path' "$report"; fi
grep -E 'glibc 2\.[0-9]+ or newer' README
echo "The bundle runs in a bare root."

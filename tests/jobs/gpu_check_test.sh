#!/usr/bin/env bash
# gpu-check on three emulated GPUs: it passes a sound node, and on a faulty one goes on and names each failure.
# Usage: gpu_check_test.sh EMULATED_CUDA_MODULE
set -euo pipefail
gpu_check=$(dirname "$(realpath "$0")")/../../jobs/gpu-check.sh
tools=$(dirname "$(realpath "$0")")/fake_tools
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'echo "Failed at line $LINENO: $BASH_COMMAND"; cat report' ERR
cd "$work"
unset CUDA_VISIBLE_DEVICES
export INFOGEO_CUDA_MODULE=$1 INFOGEO_EMULATOR_DEVICES=3
[[ -e ${1%/*}/libnccl.so.2 ]] || exit 77

"$gpu_check" -o report doctor workloads
grep -q '^PASSED: 64 passed' report || grep -q '^PASSED: 65 passed' report # with nvidia-smi
grep -q '^ok    lda: 3 GPU(s), NCCL' report

# This sanitizer finds a memory error. For racecheck, it lists the tests that it was given.
cat >compute-sanitizer <<'SCRIPT'
#!/bin/sh
if [ "$2" = memcheck ]; then echo "Invalid __global__ read" && exit "$4"; fi
shift 6
echo "[  PASSED  ] $("$@" --gtest_list_tests | grep -c /cuda) tests."
SCRIPT
chmod +x compute-sanitizer
status=0
PATH=$work:$PATH INFOGEO_EMULATOR_NCCL=wrong "$gpu_check" -o report sanitizer workloads bench || status=$?
((status == 1))
for line in '^FAILED: 57 passed, 8 failed, 1 skipped' '^FAIL  memcheck' 'Invalid __global__ read' '^ok    racecheck' \
  'PASSED  \] 68 tests' '^FAIL  lda: 3 GPU(s), NCCL' 'a test sum by NCCL differs' '^skip  benchmarks'; do
  grep -q "$line" report
done

# Tools that the node refuses are skipped.
printf '#!/bin/sh\necho "========= Error: Device not supported."; exit 1\n' >compute-sanitizer
PATH=$work:$tools:$PATH FAKE_NCU_REFUSES=1 "$gpu_check" --folder out profile
grep -q '^PASSED, BUT NOT ALL WAS CHECKED: 0 passed, 0 failed, 3 skipped' out/profile.txt
grep -q '^skip  ncu on .*refuses it.*ERR_NVGPUCTRPERM' out/profile.txt

# What was found before a kill is in the report.
printf '#!/bin/sh\ngrep "^ok    doctor" out/doctor.txt && grep ^UNFINISHED out/doctor.txt\n' | sed "s|out/|$work/out/|g" >nvidia-smi
chmod +x nvidia-smi
PATH=$work:$PATH "$gpu_check" --folder out doctor
grep -q '^ok    nvidia-smi' out/doctor.txt

echo "notes of mine" >report
if "$gpu_check" -o report doctor; then false; fi
grep -q "notes of mine" report

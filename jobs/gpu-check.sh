#!/usr/bin/env bash
# Proves a GPU node in under 8 minutes, with no data files, and writes one report. It goes on past a failure.
# Usage: gpu-check [-o REPORT] [PART...]
#   doctor     what is installed, and where the ranks would run
#   kernels    the kernel suite, on the CPU and on each GPU
#   sanitizer  compute-sanitizer's memcheck and racecheck, on small cases
#   workloads  each workload on 1 rank, 2 ranks and all GPUs, by each collective, against the CPU
#   bench      the workloads' and kernels' speed, beside direct cuBLAS and cuSOLVER calls
# The default is every part, and a report named gpu-check-HOST.txt. It exits 1 if a check fails.
set -uo pipefail

# Seconds for each part, 450 in all. What one part leaves, the next may use.
declare -A allowance=([doctor]=80 [kernels]=50 [sanitizer]=110 [workloads]=100 [bench]=110)
parts=()
report=gpu-check-$HOSTNAME.txt
here=$(dirname "$(realpath "$0")")
usage() { sed -n '2,9s/^# //p' "$0"; }
while (($# > 0)); do
  if [[ $1 == -h || $1 == --help ]]; then
    usage && exit
  elif [[ $1 == -o && $# -gt 1 ]]; then
    report=$2 && shift
  elif [[ -n $1 && -n ${allowance[$1]:-} ]]; then
    parts+=("$1")
  else
    { echo "gpu-check: '$1' is not a part" && usage; } >&2
    exit 2
  fi
  shift
done
((${#parts[@]} > 0)) || parts=(doctor kernels sanitizer workloads bench)
if [[ -e $report && (! -f $report || -s $report && $(head -c 12 -- "$report") != "gpu-check on") ]]; then
  echo "gpu-check: $report exists and is not a report; give -o another name" >&2
  exit 2
elif ! touch -- "$report" 2>/dev/null; then
  echo "gpu-check: cannot write '$report'; give -o a file in a folder of yours" >&2
  exit 2
fi
report=$(realpath -- "$report")

if [[ -x $here/infogeo ]]; then # the bundle
  programs=$here launcher=$here/mpirun
else
  programs=$(dirname "$here")/build/release/bin launcher=$here/mpirun-here.sh
fi
PATH=$programs:$PATH
module=$(realpath -m -- "${INFOGEO_CUDA_MODULE:-$programs/../lib/libinfogeo_cuda.so}")
# The tests of a module that is named cannot be skipped.
if [[ -e $module || -n ${INFOGEO_CUDA_MODULE:-} ]]; then export INFOGEO_CUDA_MODULE=$module; fi
unset "${!PMIX_@}" SLURM_STEP_NUM_TASKS # we start our own ranks
if ! infogeo --version >/dev/null; then
  echo "gpu-check: infogeo does not start. The bundle's README says which glibc it needs; this is $(getconf GNU_LIBC_VERSION)." >&2
  exit 1
fi
TMPDIR=$(realpath -- "${TMPDIR:-/tmp}") && work=$(mktemp -d -p "$TMPDIR") && cd "$work" || exit 1
touch .summary .details
passed=0 failed=0 skipped=0 deadline=0 running=none

finish() {
  local verdict=PASSED
  ((skipped == 0)) || verdict="PASSED, BUT NOT ALL WAS CHECKED"
  ((failed == 0)) || verdict=FAILED
  verdict+=": $passed passed, $failed failed, $skipped skipped, in $SECONDS s"
  { echo "gpu-check on $HOSTNAME, $(date -u '+%F %R') UTC, $(infogeo --version)" && echo "$verdict" && echo && cat .summary .details; } >"$report"
  printf '%s\nThe report is %s\n' "$verdict" "$report"
  rm -rf "$work"
  exit $((failed > 0))
}
record() { printf '%-4s  %s\n' "$1" "$2" | tee -a .summary; }
skip() { record skip "$1" && ((++skipped)); }
fail() { record FAIL "$1" && ((++failed)); }
trap finish EXIT
# A job that is stuck on a GPU outlives SIGTERM. The pause is for mpirun to end its ranks.
stop_running() { kill -- "-$running" 2>/dev/null && sleep 3 && kill -KILL -- "-$running" 2>/dev/null; }
trap 'stop_running; fail "interrupted"; exit' INT TERM HUP

# check NAME COMMAND... runs a program or an exported function, for at most 75 s.
check() {
  local name=$1 start=$SECONDS limit=$((deadline - SECONDS < 75 ? deadline - SECONDS : 75)) status
  shift
  if ((limit < 1)); then
    fail "$name: no time was left for it"
    return 1
  fi
  timeout --kill-after=3 "$limit" bash -ec '"$@"' bash "$@" >.output 2>&1 </dev/null &
  running=$!
  wait "$running"
  status=$?
  ((status != 124)) || stop_running
  { printf '\n==== %s\n$ %s\n' "$name" "$*" && cat .output; } >>.details
  case $status in
    0) record ok "$name ($((SECONDS - start)) s)" && ((++passed)) ;;
    124) fail "$name: stopped after $limit s" ;;
    *) fail "$name: exit $status" && tail -n 4 .output | sed 's/^/        /' ;;
  esac
  return "$status"
}

# suite FILTER [WRAPPER...] runs kernel tests, and fails if there are none.
suite() {
  set -o pipefail
  "${@:2}" kernel_tests --gtest_brief=1 --gtest_filter="$1" | tee "suite.$$"
  grep -q 'PASSED  \] [1-9]' "suite.$$"
}

# on RANKS ARGUMENT... runs infogeo.
on() { if (($1 == 1)); then infogeo "${@:2}"; else "$launcher" -n "$1" infogeo "${@:2}"; fi; }

# on_each_gpu COMMAND... runs it on all GPUs at once.
on_each_gpu() {
  local card ids=() status=0
  IFS=, read -ra cards <<<"${CUDA_VISIBLE_DEVICES:-$(seq -s, 0 $((gpus - 1)))}"
  for card in "${cards[@]:0:gpus}"; do
    CUDA_VISIBLE_DEVICES=$card bash -ec '"$@"' bash "$@" >"card.${#ids[@]}" 2>&1 &
    ids+=($!)
  done
  for card in "${!ids[@]}"; do
    wait "${ids[card]}" || status=1
    sed "s/^/GPU $card: /" "card.$card"
  done
  return "$status"
}
export -f suite on on_each_gpu

has_gpu() { ((gpus > 0)) || { skip "$1: no GPU" && false; }; }

part_doctor() {
  check "doctor on $((gpus > 0 ? gpus : 1)) rank(s)" on $((gpus > 0 ? gpus : 1)) doctor
  grep -A1 '^warning' .output | sed 's/^/        /' | tee -a .summary
  if command -v nvidia-smi >/dev/null; then check "nvidia-smi" nvidia-smi; fi
}

part_kernels() {
  check "kernel suite on the CPU" suite '-*/cuda'
  has_gpu "kernel suite on the GPU" && check "kernel suite on $gpus GPU(s)" on_each_gpu suite '*/cuda'
}

part_sanitizer() {
  local tool sanitizer small='*EveryDocumentSize/cuda:*TextbookWeights*/cuda:*Dropping*/cuda:*Weights*Reference/cuda'
  small+=':*AddCounts*/cuda:*Rescale*/cuda:*DeviceTest*/cuda:*BadItems*/cuda:*AllPairs*/cuda:*ProductsMatch*/cuda:*Evolution*/cuda'
  small+=':*Network*/cuda:*DirichletSums*/cuda:*NarrowAndWide*/cuda'
  has_gpu "compute-sanitizer" || return
  for sanitizer in "$(command -v compute-sanitizer)" {"${CUDA_HOME:-/usr/local/cuda}",/usr/local/cuda*,/opt/cuda*}/{bin,compute-sanitizer}/compute-sanitizer ""; do
    [[ -x $sanitizer ]] && break
  done
  for tool in memcheck racecheck; do
    if [[ -z $sanitizer ]]; then
      skip "$tool: compute-sanitizer is not on PATH, under CUDA_HOME or in /usr/local/cuda"
    else
      check "$tool" suite "$small" "$sanitizer" --tool "$tool" --error-exitcode 1
    fi
  done
}

# A workload gives three functions. NAME_prepare makes its input. NAME_run RANKS OUTPUT FLAG... runs it. NAME_agrees A B
# compares outputs that differ by rounding.
part_workloads() {
  local name result
  # shellcheck source=jobs/gpu-check-workloads.sh
  source "$here/gpu-check-workloads.sh"
  for name in "${workloads[@]}"; do
    export -f "${name}_"{prepare,run,agrees}
    result="the same bits"
    [[ " ${rounding_workloads[*]} " != *" $name "* ]] || result="the same to rounding"
    check "$name: input" "${name}_prepare" || continue
    check "$name: CPU" "${name}_run" 1 "$name.cpu" --device cpu || continue
    check "$name: CPU, 2 ranks, $result" repeats "$result" "$name" cpu 2 --device cpu
    has_gpu "$name: GPU" || continue
    check "$name: GPU" "${name}_run" 1 "$name.gpu" --device cuda || continue
    check "$name: GPU against CPU" "${name}_agrees" "$name.gpu" "$name.cpu"
    if ((gpus == 1)) && [[ $(nvidia-smi --query-gpu=compute_mode --format=csv 2>&1) == *Exclusive* ]]; then
      skip "$name: GPU, 2 ranks: the one GPU takes one process at a time"
    else
      check "$name: GPU, 2 ranks, staged, $result" repeats "$result" "$name" gpu 2 --device cuda --collective staged
    fi
    if ((gpus > 2)); then
      check "$name: $gpus GPUs, staged, $result" repeats "$result" "$name" gpu "$gpus" --device cuda --collective staged
    fi
    [[ " ${nccl_workloads[*]} " == *" $name "* ]] || continue
    if [[ $survey == *'"NCCL":null'* ]]; then
      skip "$name: NCCL is not found; the doctor says where it was sought"
    else
      check "$name: $gpus GPU(s), NCCL, $result" repeats "$result" "$name" gpu "$gpus" --device cuda --collective nccl
    fi
  done
}
# repeats HOW NAME FIRST_OUTPUT RANKS FLAG...
repeats() {
  "$2_run" "$4" "$2.again" "${@:5}"
  if [[ $1 == *bits ]]; then cmp "$2.$3" "$2.again"; else "$2_agrees" "$2.$3" "$2.again"; fi
}
export -f repeats

part_bench() {
  if $emulated; then
    skip "benchmarks: the emulator is never timed"
    return
  fi
  check "infogeo bench on the CPU" on 1 bench --device cpu --rounds 3
  has_gpu "benchmarks on the GPU" || return
  check "infogeo bench on 1 GPU" on 1 bench --device cuda
  if ((gpus > 1)) && check "infogeo bench on $gpus GPUs" on "$gpus" bench --device cuda; then
    if grep 'warning: .* slower than' .output; then fail "a GPU is slower than the others"; fi
  fi
  check "our kernels" kernel_bench --benchmark_filter=^cuda/ --benchmark_min_time=0.2
  if [[ $survey == *'"cuBLAS":null'* || $survey == *'"cuSOLVER":null'* ]]; then
    skip "direct library calls: cuBLAS or cuSOLVER is not found; the doctor says where it was sought"
  else
    check "direct cuBLAS and cuSOLVER calls" library_bench --benchmark_min_time=0.2
  fi
}

survey=$(timeout --kill-after=3 45 infogeo doctor --device cuda --json --quiet)
gpus=0 emulated=false
[[ $survey =~ \"visible_gpus\":([0-9]+) ]] && gpus=${BASH_REMATCH[1]}
[[ $survey == *'(emulated)'* ]] && emulated=true
export launcher gpus emulated
if ((gpus == 0)); then
  [[ $survey =~ no\ GPU\ to\ use:\ ([^\"]*) ]]
  fail "a usable GPU: ${BASH_REMATCH[1]:-'infogeo doctor' gave no answer}"
fi
deadline=450
for part in "${parts[@]}"; do ((deadline -= allowance[$part])); done
for part in "${parts[@]}"; do
  ((deadline += allowance[$part]))
  "part_$part"
done

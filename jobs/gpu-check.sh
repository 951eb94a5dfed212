#!/usr/bin/env bash
# Proves a GPU node, and times it beside other libraries. Each command takes under 9 minutes, and goes on past a failure.
# Usage: gpu-check [--folder FOLDER] [-o REPORT] [COMMAND or PART...]
#   proof        the default, with the parts
#     doctor       what is installed, and where the ranks would run
#     kernels      the kernel suite, on each GPU and on the CPU
#     topics       a topic model of real text on 2 ranks, against the CPU's
#     tensors      calls from Python on tensors of PyTorch, CuPy and JAX
#     workloads    each workload on 1 rank, 2 ranks and all GPUs, by each collective, against the CPU
#     figures      the headline shapes, beside their floors and beside those libraries
#   variants     with the parts
#     knobs        the time and the output's hash for each tuning of the hot kernels
#     bench        infogeo bench on the CPU and on all GPUs, and every kernel's speed
#   profile      with the parts
#     ncu          Nsight Compute on one launch of each hot kernel
#     sanitizer    compute-sanitizer's memcheck and racecheck, on our kernels
# Results go to FOLDER as they arrive. Without it the report is gpu-check-HOST.txt, and the figures are in a
# folder beside that. It exits 1 if a check fails.
set -uo pipefail

# Seconds for each part, 515 for a command. What one part leaves, the next may use.
declare -A allowance=([doctor]=25 [kernels]=55 [topics]=25 [tensors]=45 [workloads]=85 [figures]=280
  [knobs]=315 [bench]=200 [ncu]=255 [sanitizer]=260)
declare -A commands=([proof]="doctor kernels topics tensors workloads figures" [variants]="knobs bench" [profile]="ncu sanitizer")
words=() report="" folder=""
here=$(dirname "$(realpath "$0")")
usage() { sed -n '2,18s/^# //p' "$0"; }
refuse() { echo "gpu-check: $1" >&2 && exit 2; }
while (($# > 0)); do
  if [[ $1 == -h || $1 == --help ]]; then
    usage && exit
  elif [[ $1 == -o && $# -gt 1 ]]; then
    report=$2 && shift
  elif [[ $1 == --folder && -n ${2:-} ]]; then
    folder=$2 && shift
  elif [[ -n $1 && -n ${allowance[$1]:-}${commands[$1]:-} ]]; then
    words+=("$1")
  else
    refuse "'$1' is not a part"$'\n'"$(usage)"
  fi
  shift
done
((${#words[@]} > 0)) || words=(proof)
read -ra parts < <(for word in "${words[@]}"; do printf '%s ' "${commands[$word]:-$word}"; done)
if [[ -n $folder ]]; then
  mkdir -p -- "$folder" || exit 2
  report=${report:-$folder/${words[0]}.txt}
fi
report=${report:-gpu-check-$HOSTNAME.txt}
if [[ -e $report && (! -f $report || -s $report && $(head -c 12 -- "$report") != "gpu-check on") ]]; then
  refuse "$report exists and is not a report; give -o another name"
fi
touch -- "$report" 2>/dev/null || refuse "cannot write '$report'; give -o a file in a folder of yours"
report=$(realpath -- "$report")
folder=$(realpath -m -- "${folder:-${report%.txt}.results}")

top=$(dirname "$here")
if [[ -x $here/infogeo ]]; then # the bundle
  programs=$here launcher=$here/mpirun package=$top/python scripts=$top/libexec/gpu text=$top/share/text/foldoc.index
else
  programs=$top/build/release/bin launcher=$here/mpirun-here.sh package=$top/build/release/python
  scripts=$top/bench/gpu text=/usr/share/dictd/foldoc.index
fi
PATH=$programs:$PATH
module=$(realpath -m -- "${INFOGEO_CUDA_MODULE:-$programs/../lib/libinfogeo_cuda.so}")
variants_module=${module%.so}_variants.so
[[ -e $variants_module ]] || variants_module=$module
# The tests of a module that is named cannot be skipped.
if [[ -e $module || -n ${INFOGEO_CUDA_MODULE:-} ]]; then export INFOGEO_CUDA_MODULE=$module; fi
unset "${!PMIX_@}" "${!PMI_@}" "${!OMPI_COMM_WORLD_@}" SLURM_STEP_NUM_TASKS # we start our own ranks
if ! version=$(infogeo --version); then
  echo "gpu-check: infogeo does not start. The bundle's README says which glibc it needs; this is $(getconf GNU_LIBC_VERSION)." >&2
  exit 1
fi
TMPDIR=$(realpath -- "${TMPDIR:-/tmp}") && work=$(mktemp -d -p "$TMPDIR") && cd "$work" || exit 1
# The programs look for NVIDIA's pip packages on this path too.
packages=$(python3 -c 'import site; print(*site.getsitepackages(), sep=":")' 2>/dev/null)
export PYTHONPATH=$package${PYTHONPATH:+:$PYTHONPATH}${packages:+:$packages} PYTHONDONTWRITEBYTECODE=1
touch .summary .details
passed=0 failed=0 skipped=0 deadline=0 running=none

# write_report VERDICT
write_report() {
  verdict="$1: $passed passed, $failed failed, $skipped skipped, in $SECONDS s"
  { echo "gpu-check on $HOSTNAME, $(date -u '+%F %R') UTC, $version" && echo "$verdict" && echo && cat .summary .details; } >"$report"
}
finish() {
  verdict=PASSED
  ((skipped == 0)) || verdict="PASSED, BUT NOT ALL WAS CHECKED"
  ((failed == 0)) || verdict=FAILED
  write_report "$verdict"
  printf '%s\nThe report is %s\n' "$verdict" "$report"
  rm -rf "$work"
  exit $((failed > 0))
}
record() {
  printf '%-4s  %s\n' "$1" "$2" | tee -a .summary
  write_report UNFINISHED
}
pass() { ((++passed)) && record ok "$1"; }
skip() { ((++skipped)) && record skip "$1"; }
fail() { ((++failed)) && record FAIL "$1"; }
trap finish EXIT
# A job that is stuck on a GPU outlives SIGTERM. The pause is for mpirun to end its ranks.
stop_running() { kill -- "-$running" 2>/dev/null && sleep 3 && kill -KILL -- "-$running" 2>/dev/null; }
trap 'stop_running; fail "interrupted"; exit' INT TERM HUP

# check NAME COMMAND... runs a program or an exported function, for at most $patience seconds. One that exits 77
# is skipped, for the reason in its last line.
patience=75
check() {
  local name=$1 start=$SECONDS limit=$((deadline - SECONDS < patience ? deadline - SECONDS : patience)) status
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
  { printf '\n==== %s\n$ %s\n' "$name" "$*" && head -c 500000 .output; } >>.details
  case $status in
    0) pass "$name ($((SECONDS - start)) s)" ;;
    77) skip "$name: $(tail -n 1 .output)" ;;
    124) fail "$name: stopped after $limit s" ;;
    *) fail "$name: exit $status" && { grep -m 1 -A 1 -E '^(infogeo: )?error: ' .output || tail -n 4 .output; } | sed 's/^/        /' ;;
  esac
  return "$status"
}

# new_results NAME starts that file of the folder afresh, once in a run, and leaves its path in $results.
declare -A started=()
new_results() {
  results=$folder/$1
  if [[ -z ${started[$1]:-} ]]; then mkdir -p -- "$folder" && : >"$results"; fi
  started[$1]=1
}

has_gpu() { ((gpus > 0)) || { skip "$1: no GPU" && false; }; }

# shellcheck source=jobs/gpu-check-proof.sh
source "$here/gpu-check-proof.sh"
# shellcheck source=jobs/gpu-check-speed.sh
source "$here/gpu-check-speed.sh"

survey=$(timeout --kill-after=3 45 infogeo doctor --device cuda --json --quiet)
gpus=0 emulated=false
[[ $survey =~ \"visible_gpus\":([0-9]+) ]] && gpus=${BASH_REMATCH[1]}
[[ $survey == *'(emulated)'* ]] && emulated=true
rehearsal=()
if $emulated; then rehearsal=(--rehearsal); fi
export launcher gpus emulated
if ((gpus == 0)); then
  [[ $survey =~ no\ GPU\ to\ use:\ ([^\"]*) ]]
  fail "a usable GPU: ${BASH_REMATCH[1]:-'infogeo doctor' gave no answer}"
fi
deadline=515
for part in "${parts[@]}"; do ((deadline -= allowance[$part])); done
((deadline > 0)) || deadline=0
for part in "${parts[@]}"; do
  ((deadline += allowance[$part]))
  "part_$part"
done

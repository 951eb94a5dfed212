#!/usr/bin/env bash
# The parts of gpu-check that say whether results are right. Sourced by it.
# shellcheck disable=SC2154 # gpu-check sets what this reads

# suite FILTER [WRAPPER...] runs kernel tests, and fails if there are none.
suite() {
  set -o pipefail
  "${@:2}" kernel_tests --gtest_brief=1 --gtest_filter="$1" | tee "suite.$$" &&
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

# in_shards FILTER runs kernel tests on up to 8 cores.
in_shards() {
  local shards shard ids=() status=0
  shards=$(getconf _NPROCESSORS_ONLN)
  ((shards <= 8)) || shards=8
  for ((shard = 0; shard < shards; ++shard)); do
    GTEST_TOTAL_SHARDS=$shards GTEST_SHARD_INDEX=$shard bash -ec 'suite "$1"' bash "$1" &
    ids+=($!)
  done
  for shard in "${ids[@]}"; do wait "$shard" || status=1; done
  return "$status"
}
export -f suite on on_each_gpu in_shards

part_doctor() {
  check "doctor on $((gpus > 0 ? gpus : 1)) rank(s)" on $((gpus > 0 ? gpus : 1)) doctor
  grep -A1 '^warning' .output | sed 's/^/        /' | tee -a .summary
  if command -v nvidia-smi >/dev/null; then check "nvidia-smi" nvidia-smi; fi
}

part_kernels() {
  has_gpu "kernel suite on the GPU" && check "kernel suite on $gpus GPU(s)" on_each_gpu suite '*/cuda'
  check "kernel suite on the CPU" in_shards '-*/cuda'
}

is_exclusive() { ((gpus == 1)) && [[ $(nvidia-smi --query-gpu=compute_mode --format=csv 2>&1) == *Exclusive* ]]; }

# main_job TEXT RANKS FLAG... trains by SVI on the GPU and on the CPU, and compares their held-out scores.
main_job() {
  local model
  infogeo corpus import "$1" -o text.h5 --overwrite
  infogeo corpus split text.h5 -o text.train.h5 --test text.test.h5 --overwrite
  on "$2" lda train text.train.h5 -o text.cuda.h5 --overwrite --topics 20 --start random --device cuda "${@:3}"
  infogeo lda train text.train.h5 -o text.cpu.h5 --overwrite --topics 20 --start random --device cpu "${@:3}"
  infogeo topics show text.cuda.h5 | tee topics.txt
  for model in cuda cpu; do infogeo topics eval "text.$model.h5" text.test.h5 --device cpu --json --quiet; done |
    awk -F'[:,]' '{score[NR] = $2} END {print "Held-out scores of the GPU and the CPU:", score[1], score[2], "(they may differ by 0.02)"
                                        exit !(NR == 2 && (score[1] - score[2])^2 < 0.02^2)}'
}
export -f main_job

part_topics() {
  local ranks=2 steps=()
  has_gpu "topics of real text" || return
  if [[ ! -e $text ]]; then
    skip "topics of real text: $text is missing; Debian's dict-foldoc has it"
    return
  fi
  if is_exclusive; then ranks=1; fi
  if $emulated; then # a whole run takes it minutes
    local patience=1800
    steps=(--steps "${INFOGEO_EMULATOR_STEPS:-2}") deadline=$((deadline + patience))
  fi
  check "topics of real text on $ranks rank(s)" main_job "$text" "$ranks" "${steps[@]}" &&
    { cat topics.txt && tail -n 1 .output; } | sed 's/^/        /' | tee -a .summary
}

has_package() {
  python3 -c 'import infogeo._core, numpy, scipy' 2>.output && return
  skip "$1: python3 lacks NumPy or SciPy, or is not the version that infogeo was built for: $(tail -n 1 .output)" && false
}

part_tensors() {
  local library
  has_gpu "tensors" && has_package "tensors" || return
  new_results tensors.jsonl
  for library in torch cupy jax; do
    check "tensors of $library" python3 "$scripts/tensors.py" "$results" "$library" "${rehearsal[@]}"
  done
}

# toolkit_program NAME prints where it is.
toolkit_program() {
  local path
  for path in "$(command -v "$1")" {"${CUDA_HOME:-/usr/local/cuda}",/usr/local/cuda*,/opt/cuda*}/{bin,compute-sanitizer}/"$1" /opt/nvidia/nsight-compute/*/"$1"; do
    [[ -f $path && -x $path ]] && echo "$path" && return
  done
}

# unless_refused COMMAND... turns the failure of a tool that the node will not run into a skip.
unless_refused() {
  local refusal='ERR_NVGPUCTRPERM|Failed to initialize the profiler|failed to connect to the CUDA driver|Profiling is not supported|Device not supported|driver resource was unavailable|Failed to initialize.*debugger'
  local status=0
  "$@" >tool.log 2>&1 || status=$?
  cat tool.log
  if ((status != 0)) && grep -m 1 -E "$refusal" tool.log >reason; then
    echo "this node refuses it: $(cat reason)"
    return 77
  fi
  return "$status"
}
export -f unless_refused

part_sanitizer() {
  local tool sanitizer small='*EveryDocumentSize/cuda:*TextbookWeights*/cuda:*Dropping*/cuda:*Weights*Reference/cuda'
  small+=':*AddCounts*/cuda:*Rescale*/cuda:*DeviceTest*/cuda:*BadItems*/cuda:*AllPairs*/cuda:*ProductsMatch*/cuda:*Evolution*/cuda'
  small+=':*Network*/cuda:*DirichletSums*/cuda:*NarrowAndWide*/cuda:*Sampler*/cuda:*Collapsed*/cuda:*Posting*/cuda'
  small+=':*TheirLiveTopics/cuda:*HaveNoRoom/cuda:*TheMostTopics/cuda:*EveryNumberOfTiles/cuda'
  small+=':*TheHostsShuffle/cuda:*Scoring*/cuda:*TopicTable*/cuda'
  has_gpu "compute-sanitizer" || return
  sanitizer=$(toolkit_program compute-sanitizer)
  for tool in memcheck racecheck; do
    if [[ -z $sanitizer ]]; then
      skip "$tool: compute-sanitizer is not on PATH, under CUDA_HOME or in /usr/local/cuda"
    else # NVIDIA's own kernels would take all the time
      patience=240 with_variants check "$tool" unless_refused suite "$small" "$sanitizer" --tool "$tool" --error-exitcode 1 --kernel-name kns=infogeo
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
    if is_exclusive; then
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

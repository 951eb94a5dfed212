#!/usr/bin/env bash
# The parts of gpu-check that time and profile. Sourced by it.
# shellcheck disable=SC2154 # gpu-check sets what this reads

# as_peer SECONDS COMMAND... A peer that fails or is too slow is no fault of the node's.
as_peer() {
  local status=0
  timeout --foreground --kill-after=2 "$@" || status=$?
  ((status == 0 || status == 77)) || echo "it did not finish (exit $status); what it timed is kept"
  ((status == 0)) || return 77
}
export -f as_peer

part_figures() {
  local library share waiting=3
  has_gpu "figures" || return
  if ! python3 -c 'import sys; sys.exit(sys.version_info < (3, 10))' 2>/dev/null; then
    skip "figures: there is no python3 of version 3.10 or newer"
    return
  fi
  new_results figures.jsonl
  patience=180 check "figures of infogeo, cuBLAS and cuSOLVER" python3 "$scripts/ours.py" "$results" "${rehearsal[@]}"
  has_package "figures of the peers" || return
  for library in torch cupy jax; do
    share=$(((deadline - SECONDS) / waiting--))
    if ((share < 10)); then
      skip "figures of $library: no time was left for it"
    else
      patience=$share check "figures of $library" \
        as_peer $((share - 4)) python3 "$scripts/peers.py" "$results" "$library" "${rehearsal[@]}"
    fi
  done
  python3 "$scripts/tables.py" "$folder" | sed 's/^/        /' | tee -a .summary
}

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
  patience=120 check "our kernels" kernel_bench --benchmark_filter=^cuda/ --benchmark_min_time=0.05
  if [[ $survey == *'"cuBLAS":null'* || $survey == *'"cuSOLVER":null'* ]]; then
    skip "direct library calls: cuBLAS or cuSOLVER is not found; the doctor says where it was sought"
  else
    check "direct cuBLAS and cuSOLVER calls" library_bench --benchmark_min_time=0.05
  fi
}

# with_variants COMMAND...
with_variants() { INFOGEO_CUDA_MODULE=$variants_module "$@"; }

# list_hot_cases PART fills $cases with lines of a case, its kernel, and how many of that kernel's launches to skip.
list_hot_cases() {
  has_gpu "$1" || return
  mapfile -t cases < <(with_variants hot_kernels 2>.output)
  ((${#cases[@]} > 0)) || { fail "$1: $(tail -n 1 .output)" && false; }
}

# try_variants CASE FILE
try_variants() {
  set -o pipefail
  hot_kernels "$1" variants | tee -a "$2"
}

# profile_case NCU CASE KERNEL SKIPPED FILE. It leaves the card's clocks alone. With no documents split, the tiled
# E-step is one launch.
profile_case() {
  INFOGEO_TUNING=split_sweeps=0 unless_refused "$1" --clock-control none --set full --kernel-name "regex:$3" \
    --launch-skip "$4" --launch-count 1 --force-overwrite --export "$2" hot_kernels "$2"
  "$1" --import "$2.ncu-rep" --page details
  "$1" --import "$2.ncu-rep" --page raw --csv | sed -n "s/^\"/$2,&/p" >>"$5"
}
export -f try_variants profile_case

part_knobs() {
  local line
  list_hot_cases variants || return
  if [[ $variants_module != *_variants.so ]] && ! $emulated; then
    skip "variants: their module is not built; cmake --build build/release --target infogeo_cuda_variants"
    return
  fi
  new_results variants.jsonl
  for line in "${cases[@]}"; do
    patience=180 with_variants check "variants of ${line%% *}" try_variants "${line%% *}" "$results"
  done
}

part_ncu() {
  local line ncu name kernel idle
  list_hot_cases ncu || return
  ncu=$(toolkit_program ncu)
  if [[ -z $ncu ]]; then
    skip "ncu: it is not on PATH, under CUDA_HOME or in /usr/local/cuda"
    return
  fi
  new_results ncu.csv
  for line in "${cases[@]}"; do
    read -r name kernel idle <<<"$line"
    with_variants check "ncu on $name" profile_case "$ncu" "$name" "$kernel" "$idle" "$results"
    (($? != 77)) || return
  done
}

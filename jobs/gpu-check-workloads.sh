#!/usr/bin/env bash
# The workloads that gpu-check runs end to end. Sourced by it. The emulator, which is slow, gets small inputs.

# shellcheck disable=SC2034,SC2154 # gpu-check reads the lists and sets `emulated`
workloads=(lda sharded gibbs blocks hdp spd nes net) nccl_workloads=(lda sharded gibbs blocks hdp nes net) rounding_workloads=(net)

lda_prepare() {
  local size=(--documents 6000 --terms 7700 --length 350) # documents on both sides of the register kernel's limit
  if $emulated; then size=(--documents 20 --terms 60 --length 15); fi
  infogeo corpus generate -o lda.corpus "${size[@]}" --zipf 1
  infogeo corpus generate -o lda.test "${size[@]}" --zipf 1 --documents 10
}

# A fixed number of iterations, so that rounding cannot end a document's fit sooner on one device.
lda_run() {
  on "$1" lda train lda.corpus -o "$2" --overwrite --steps 12 --start random --doc-tolerance 0 --doc-iterations 10 "${@:3}"
}

lda_agrees() {
  local model
  for model in "$1" "$2"; do infogeo topics show "$model" --top 7700 -o "$model.csv" >/dev/null; done
  # The columns are topic, share, rank, word, probability.
  awk -F, 'FNR == 1 {next} NR == FNR {first[$1, $4] = $5; next}
           {gap = $5 - first[$1, $4]; distance[$1] += (gap < 0 ? -gap : gap) / 2; ++words}
           END {for (topic in distance) if (!(distance[topic] <= worst)) worst = distance[topic]
                print "Largest total variation between the same topics:", worst + 0, "(limit 0.01)"
                exit !(words > 0 && worst < 0.01)}' "$1.csv" "$2.csv"
  # Inference is another kernel.
  for device in cuda cpu; do infogeo topics eval "$2" lda.test --allow-seen --device "$device" --json; done |
    awk -F'[:,]' '{score[NR] = $2} END {print "Held-out scores on the GPU and the CPU:", score[1], score[2]
                                        exit !(NR == 2 && (score[1] - score[2])^2 < 1e-6)}'
}

sharded_prepare() { [[ -e lda.corpus ]] || lda_prepare; }

# On a card, in several rounds of weights; but by NCCL in one, whose head is fitted while the rest travels.
sharded_run() {
  local cells=400000
  if [[ $* == *nccl ]]; then cells=10000000; fi
  INFOGEO_REPLICATED_CELLS=0 INFOGEO_WEIGHT_CELLS=$cells lda_run "$@" --batch 6000
}

sharded_agrees() { INFOGEO_REPLICATED_CELLS=0 lda_agrees "$@"; }

gibbs_prepare() {
  local size=(--documents 2000 --terms 500 --length 100)
  if $emulated; then size=(--documents 12 --terms 20 --length 12); fi
  infogeo corpus generate -o gibbs.corpus "${size[@]}" --topics 3
}

gibbs_run() {
  local sweeps=100
  if $emulated; then sweeps=12; fi
  on "$1" lda train gibbs.corpus -o "$2" --overwrite --topics 3 --sweeps "$sweeps" "${@:3}"
}

# The devices draw other chains, so they agree only on what those find. The kernel suite checks each draw.
gibbs_agrees() {
  local model limit=0.02
  if $emulated; then limit=0.5; fi
  for model in "$1" "$2"; do infogeo topics eval "$model" gibbs.corpus --allow-seen --device cpu --json; done |
    awk -F'[:,]' -v limit="$limit" '{score[NR] = $2} END {print "Scores of the two models:", score[1], score[2], "(they may differ by", limit ")"
                                                          exit !(NR == 2 && (score[1] - score[2])^2 < limit^2)}'
}

# The sampler with sharded counts, which a card takes in three blocks of words.
blocks_prepare() { [[ -e gibbs.corpus ]] || gibbs_prepare; }

blocks_run() { INFOGEO_REPLICATED_CELLS=0 INFOGEO_WEIGHT_CELLS=3200 gibbs_run "$@"; }

blocks_agrees() { gibbs_agrees "$@"; }

hdp_prepare() { [[ -e lda.corpus ]] || lda_prepare; }

# It stops before the first merges, which rounding could tip.
hdp_run() {
  local topics=300
  if $emulated; then topics=8; fi
  on "$1" hdp train lda.corpus -o "$2" --overwrite --topics "$topics" --steps 6 --start random --doc-tolerance 0 --doc-iterations 5 "${@:3}"
}

# Rounding may give a document's last stick to another topic, so the scores are compared rather than the words.
hdp_agrees() {
  local model
  for model in "$1" "$2"; do infogeo topics eval "$model" lda.corpus --allow-seen --device cpu --json; done |
    awk -F'[:,]' '{score[NR] = $2} END {print "Scores of the two models:", score[1], score[2], "(they may differ by 0.01)"
                                        exit !(NR == 2 && (score[1] - score[2])^2 < 1e-4)}'
}

spd_prepare() {
  if $emulated; then
    infogeo spd generate -o spd.h5 --size 3 --count 20
  else
    infogeo spd generate -o spd.h5 --size 12 --count 5000
  fi
}

# The mean, by all-reduce, and then each point's coordinates there.
spd_run() {
  on "$1" manifold tangent spd.h5 --on spd -o spd.csv --overwrite "${@:3}"
  cat spd.csv >"$2"
}

spd_agrees() {
  paste -d, "$1" "$2" |
    awk -F, 'NR > 1 {for (k = 1; k <= NF / 2; ++k) {gap = $k - $(k + NF / 2); if (!(gap * gap <= worst)) worst = gap * gap}}
             END {print "Largest difference between coordinates:", sqrt(worst), "(limit 1e-9)"
                  exit !(NR > 1 && worst < 1e-18)}'
}

nes_prepare() {
  if $emulated; then printf 'dim = 3\npopulation = 150\n'; else printf 'dim = 70\npopulation = 5000\n'; fi >nes.toml
}

# The dense, the separable and the low-rank step. Few generations, since rounding soon swaps two ranks.
nes_run() {
  local flags
  for flags in --method=path-xnes --method=snes --population=3; do
    on "$1" nes minimize --config nes.toml --objective rotated-ellipsoid --steps 3 --json "$flags" "${@:3}"
  done | grep -oE '"best_value":[^,]*|"best_x":[^]]*' >"$2"
}

nes_agrees() {
  awk -F: '/best_value/ {value[++count] = $2}
           END {for (k = 1; k <= 3; ++k) {print "Best values:", value[k], value[k + 3], "(they may differ by 0.1%)"
                                          agreed += (value[k] / value[k + 3] - 1)^2 < 1e-6}
                exit !(count == 6 && agreed == 3)}' "$1" "$2"
}

net_prepare() {
  local rows=2000 columns=70
  if $emulated; then rows=12 columns=3; fi
  awk -v rows="$rows" -v columns="$columns" 'BEGIN {
    for (j = 0; j < columns; ++j) printf "x%d,", j
    print "kind"
    for (i = 0; i < rows; ++i) {
      for (j = 0; j < columns; ++j) printf "%.4f,", rand() + (j % 3 == i % 3)
      print i % 3
    }
  }' >net.csv
}

# Whitening and K-FAC. A smooth activation, so that rounding cannot switch a unit.
net_run() {
  local hidden=130,33
  if $emulated; then hidden=4; fi
  on "$1" net train --features net.csv --labels net.csv:kind --hidden "$hidden" --activation tanh --steps 4 \
    -o net.h5 --overwrite "${@:3}"
  infogeo net predict net.h5 net.csv -o net.out.csv --overwrite --device cpu
  cat net.out.csv >"$2"
}

net_agrees() {
  awk -F, 'FNR == 1 {next} NR == FNR {first[FNR] = $NF; next}
           {gap = $NF - first[FNR]; if (!(gap * gap <= worst)) worst = gap * gap; ++rows}
           END {print "Largest difference between probabilities:", sqrt(worst), "(limit 1e-4)"
                exit !(rows > 0 && worst < 1e-8)}' "$1" "$2"
}

#!/usr/bin/env bash
# From a Wikipedia dump to the comparison of Hoffman, Blei, Wang and Paisley (2013): LDA at K = 25 to 300 beside the
# HDP, stochastic against batch, on 10,000 held-out articles. Prints a Markdown table.
#   jobs/topic-table.sh FOLDER enwiki-latest-pages-articles.xml.bz2
# All files stay in FOLDER, and the same line goes on where a signal or a time limit stopped it (exit 75).
# Without a dump, FOLDER must hold train.h5 and test.h5; with heldout.h5 there, test.h5 is the observed half.
# Settings: INFOGEO (the program), LAUNCH (such as "srun --mpi=pmix"), PASSES (10), TERMS (7700), TEST_DOCUMENTS (10000).
set -euo pipefail

folder=${1:?give a folder for the files, and then a dump}
infogeo=${INFOGEO:-$(dirname "$0")/../build/release/bin/infogeo}
read -ra launch <<<"${LAUNCH:-}"
mkdir -p "$folder"

if (($# > 1)) && [[ ! -e $folder/train.h5 || ! -e $folder/test.h5 ]]; then
  "$infogeo" corpus import "${@:2}" -o "$folder/all.h5" --max-terms "${TERMS:-7700}" --resume >&2
  "$infogeo" corpus split "$folder/all.h5" -o "$folder/train.h5" --test "$folder/test.h5" \
    --test-documents "${TEST_DOCUMENTS:-10000}" --overwrite >&2
fi
halves=()
if [[ -e $folder/heldout.h5 ]]; then halves=(--heldout "$folder/heldout.h5"); fi

# field NAME: its value in the JSON on standard input.
field() { grep -oE "\"$1\":[^,}]*" | cut -d: -f2; }

# cells NAME MODEL FLAG...: trains, and prints the topics in use and the score.
cells() {
  local model=$folder/$1.h5 trained scored
  trained=$("${launch[@]}" "$infogeo" "$2" train "$folder/train.h5" -o "$model" --epochs "${PASSES:-10}" --resume \
    --json "${@:3}") || return
  scored=$("${launch[@]}" "$infogeo" topics eval "$model" "$folder/test.h5" "${halves[@]}" --json) || return
  LC_ALL=C printf '%.3f | %d | %.1f |' "$(field heldout_log_likelihood <<<"$scored")" \
    "$(field topics_in_use <<<"$trained")" "$(field seconds <<<"$trained")"
}

echo "| Model | Stochastic: score | Topics | Seconds | Batch: score | Topics | Seconds |"
echo "|---|---|---|---|---|---|---|"
for pair in lda:25 lda:50 lda:100 lda:200 lda:300 hdp:300; do
  model=${pair%:*} topics=${pair#*:}
  stochastic=$(cells "$model$topics-stochastic" "$model" --topics "$topics" --batch 500 --kappa 0.9)
  batch=$(cells "$model$topics-batch" "$model" --topics "$topics" --full-batch)
  echo "| ${model^^} $topics | $stochastic $batch"
done

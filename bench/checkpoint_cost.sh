#!/usr/bin/env bash
# What a checkpoint a minute costs. Runs take turns with frequent checkpoints and with none, and the extra time is
# divided among the checkpoints; at one a minute, it would drown in the noise. Files go to $TMPDIR.
# Usage: bench/checkpoint_cost.sh TERMS TOPICS STEPS_BETWEEN CHECKPOINTS [FLAG of lda train...]
set -euo pipefail
(($# >= 4)) || { sed -n '2,4s/^# //p' "$0" >&2 && exit 2; }
terms=$1 topics=$2 between=$3 checkpoints=$4
shift 4

PATH="$(dirname "$0")/../build/release/bin:$PATH"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
infogeo corpus generate -o "$work/corpus.h5" --documents 100000 --terms "$terms" --topics "$topics" --quiet >&2

seconds() {
  infogeo lda train "$work/corpus.h5" -o "$work/model.h5" --overwrite --topics "$topics" --batch 2000 \
    --steps $((between * (checkpoints + 1))) --json --quiet "$@" | sed -E 's/.*"seconds":([^,]*).*/\1/'
}
for _ in 1 2 3 4 5; do
  without=$(seconds "$@")
  with=$(seconds --checkpoint-steps "$between" "$@")
  echo "$without $with"
done | awk -v n="$checkpoints" '{printf "%.3f s a checkpoint, %.2f%% of a minute (%.1f s without, %.1f s with)\n",
                                        ($2 - $1) / n, ($2 - $1) / n / 0.6, $1, $2}' | sort -g
echo "The model has $(($(stat -c %s "$work/model.h5") / 1000000)) MB. The middle line is the median."

#!/usr/bin/env bash
# Times one pass over a generated corpus of Wikipedia's size, held in memory. It needs 2.5 GB in $TMPDIR.
# Arguments go to `lda train`: bench/wikipedia_pass.sh --device cuda
set -euo pipefail

here=$(dirname "$0")
PATH="$here:$here/../build/release/bin:$PATH" # in the bundle, or in the checkout
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

infogeo corpus generate -o "$work/corpus.h5" --documents 3800000 --terms 7700 --length 127 --topics 100 >&2
infogeo lda train "$work/corpus.h5" -o "$work/model.h5" --topics 100 --batch 16384 --epochs 1 --resident yes "$@"

#!/usr/bin/env bash
# The table's script goes from a dump to a row for each model, and a second run repeats the scores without training.
set -euo pipefail
export INFOGEO=$1 PASSES=2 TEST_DOCUMENTS=10 CUDA_VISIBLE_DEVICES=""
script=$(cd "$(dirname "$0")/../../jobs" && pwd)/topic-table.sh
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

awk 'BEGIN {
  split("apple pear plum cherry grape lemon kernel socket thread cache buffer compiler", words)
  print "<mediawiki>"
  for (page = 0; page < 60; ++page) {
    printf "<page><title>Page %d</title><ns>0</ns><id>%d</id><revision><text>", page, page + 1
    for (i = 0; i < 80; ++i) printf "[[%s]] ", words[1 + page % 2 * 6 + int(rand() * 6)]
    print "</text></revision></page>"
  }
  print "</mediawiki>"
}' >dump.xml

"$script" "my files" dump.xml | tee first
[[ $(grep -cE '^\| (LDA|HDP) [0-9]+( \| -[0-9.]+ \| [0-9]+ \| [0-9.]+){2} \|$' first) == 6 ]]
"$script" "my files" dump.xml >second 2>log
[[ $(grep -c 'already finished' log) -ge 12 ]]
diff <(cut -d'|' -f2-4,6,7 first) <(cut -d'|' -f2-4,6,7 second)

#!/usr/bin/env bash
# Runs libFuzzer on the importers, under ASan and UBSan, with the targets side by side.
# Usage: run.sh [SECONDS [TARGET...]]    The default is 600 seconds for counts, tables, wiki and bzip2.
# Logs, inputs and findings stay in build/fuzz.
set -euo pipefail
# shellcheck source=jobs/setup.sh
source "$(dirname "$0")/../../jobs/setup.sh"
seconds=${1:-600}
targets=("${@:2}")
((${#targets[@]} > 0)) || targets=(counts tables wiki bzip2)

need_programs clang++-19:clang-19
compgen -G '/usr/lib/llvm-19/lib/clang/*/lib/linux/libclang_rt.fuzzer*' >/dev/null || install_packages libclang-rt-19-dev
work=$repository/build/fuzz
mkdir -p "$work"
cd "$repository"
flags=(-std=c++20 -O1 -gline-tables-only -I. -DFMT_SHARED -DINFOGEO_HAS_STEMMER -D_GLIBCXX_ASSERTIONS -w "-fsanitize=fuzzer,address,undefined" -fno-sanitize-recover=all)
# One unit builds fastest. What the readers of SciPy's and AnnData's files call is left unresolved, as it never runs.
printf '#include "%s"\n' tests/fuzz/*.cpp engine/io/{bunzip,byte_source,input_path,source}.cpp engine/io/{table,text}/*.cpp \
  engine/corpus/{document_builder,document_notes,intake,phrases,raw_corpus,spool}.cpp engine/corpus/{formats,text}/*.cpp \
  engine/io/background.cpp >"$work/all.cpp"
cat >>"$work/all.cpp" <<'CODE'
void infogeo::parallel_for(int, Index count, Index, const std::function<void(Index, Index, int)>& body) {
  for (Index k = 0; k < count; ++k) body(k, k + 1, 0);
}
CODE
clang++-19 "${flags[@]}" "$work/all.cpp" -o "$work/fuzzer" -lfmt -licuuc -larchive -lbz2 -lz -lexpat -lstemmer \
  -no-pie -Wl,--unresolved-symbols=ignore-all

ids=()
for target in "${targets[@]}"; do
  mkdir -p "$work/$target"
  INFOGEO_FUZZ_TARGET=$target "$work/fuzzer" "$work/$target" -max_total_time="$seconds" -max_len=2048 -timeout=20 \
    -artifact_prefix="$work/$target-" >"$work/$target.log" 2>&1 &
  ids+=($!)
done
status=0
for k in "${!ids[@]}"; do
  wait "${ids[k]}" || status=1
  echo "${targets[k]}: $(tail -n 1 "$work/${targets[k]}.log")"
done
exit "$status"

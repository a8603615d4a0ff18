#!/bin/bash
# Usage: fuzz.sh BUILD/tests/fuzz/fuzz_TOPIC [LIBFUZZER_FLAG...]
# Runs one fuzzer from an empty corpus, so that a seed repeats a run. It starts from the inputs in
# tests/fuzz/seeds/TOPIC/ and uses the words in tests/fuzz/fuzz_TOPIC.dict, where those exist.
set -euo pipefail

program=$1
shift
topic=${program##*/fuzz_}
corpus=$program.corpus
flags=(-timeout=20 "-artifact_prefix=$program." "$@" "$corpus")

rm -rf "$corpus"
mkdir "$corpus"
if [[ -d tests/fuzz/seeds/$topic ]]; then
	flags+=("tests/fuzz/seeds/$topic")
fi
if [[ -f tests/fuzz/fuzz_$topic.dict ]]; then
	flags+=("-dict=tests/fuzz/fuzz_$topic.dict")
fi

if ! "$program" "${flags[@]}" >"$program.log" 2>&1; then
	tail -n 80 "$program.log" >&2
	exit 1
fi
echo "fuzz_$topic: $(grep '^Done' "$program.log")"

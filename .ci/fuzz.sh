# Runs each tests/fuzz/NAME_fuzzer.cpp under AddressSanitizer and UBSan, starting from the inputs
# that the tests/fuzz/*_seeds.py write. FUZZERS picks some by name, and arguments go to libFuzzer:
#   FUZZERS="json rle" bash .ci/fuzz.sh -max_total_time=600
set -euo pipefail
source .ci/common.sh

flags=(-O1 -g1 "-fsanitize=address,undefined" -fno-sanitize-recover=all)
configure fuzz -DCMAKE_CXX_COMPILER=clang++ \
  -DCMAKE_CXX_FLAGS="${flags[*]} -fsanitize=fuzzer-no-link"
cmake --build "$build/fuzz" --target boxscore -j "$(nproc)" -- --quiet
for seeds in tests/fuzz/*_seeds.py; do python "$seeds" "$build/fuzz/seeds"; done
for name in ${FUZZERS:-$(basename -s _fuzzer.cpp tests/fuzz/*_fuzzer.cpp)}; do
  echo "-- $name"
  clang++ -std=c++20 -ffp-contract=off "${flags[@]}" -fsanitize=fuzzer -Icpp \
    "tests/fuzz/${name}_fuzzer.cpp" "$build/fuzz/libboxscore.a" -o "$build/fuzz/$name"
  mkdir -p "$build/fuzz/seeds/$name"
  "$build/fuzz/$name" "$build/fuzz/seeds/$name" -seed=1 -max_len=2600 -verbosity=0 -print_funcs=0 \
    -print_final_stats=1 -artifact_prefix="$build/fuzz/" "$@"
done

# Fuzzes the parsers under AddressSanitizer and UBSan. The arguments go to libFuzzer:
#   bash .ci/fuzz.sh -max_total_time=600
set -euo pipefail
source .ci/common.sh

flags=(-O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all)
configure fuzz -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS="${flags[*]} -fsanitize=fuzzer-no-link"
cmake --build "$build/fuzz" --target core -j "$(nproc)" -- --quiet
for seeds in tests/fuzz/*_seeds.py; do python "$seeds" "$build/fuzz/seeds"; done
for parser in ${PARSERS:-json rle polygon cells}; do
  clang++ -std=c++20 -ffp-contract=off "${flags[@]}" -fsanitize=fuzzer -Icpp \
    "tests/fuzz/${parser}_fuzzer.cpp" "$build/fuzz/libcore.a" -o "$build/fuzz/$parser"
  "$build/fuzz/$parser" "$build/fuzz/seeds/$parser" -seed=1 -max_len=2600 -verbosity=0 -print_funcs=0 \
    -print_final_stats=1 -artifact_prefix="$build/fuzz/" "$@"
done

# Runs tests on a core built with AddressSanitizer and UBSan (`address`) or ThreadSanitizer (`thread`).
set -euo pipefail
source .ci/common.sh

case $1 in
address)
  sanitizers=address,undefined runtime=libasan.so
  # The sanitizer reserves terabytes of address space, which tests that limit memory cannot give it.
  # The tests that are left out are slow, and try little of the core that the others do not.
  tests=(-m "not limits_memory" --ignore=tests/{generation,manual,report,detection/test_misnumbering.py})
  ;;
thread)
  sanitizers=thread runtime=libtsan.so
  tests=(tests/test_runtime.py::test_python_threads_may_call_at_once tests/detection/test_json_reader.py
    tests/formats/test_cells.py)
  ;;
esac
build_package "$1" -DCMAKE_CXX_FLAGS="-O1 -g1 -fsanitize=$sanitizers -fno-sanitize-recover=all"

# The tests run in an environment without torch and the other references, whose tests then skip.
python3 -m venv "$build/light"
"$build/light/bin/pip" install -q $(python -c 'import tomllib
extras = tomllib.load(open("pyproject.toml", "rb"))["project"]["optional-dependencies"]
print(*(name for extra in ("test", "formats", "report") for name in extras[extra] if "boxscore" not in name))')
PYTHONPATH=$build/$1/python ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 \
  TSAN_OPTIONS=halt_on_error=1 OPENBLAS_NUM_THREADS=1 \
  LD_PRELOAD="$(g++ -print-file-name=$runtime) $(g++ -print-file-name=libstdc++.so)" \
  "$build/light/bin/python" -m pytest -q -rN --capture=sys "${tests[@]}"

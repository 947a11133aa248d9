# Builds an sdist, and from it a wheel with Clang. The wheel must work with numpy alone, outside the
# checkout, and give the same results on a CPU without AVX.
set -euo pipefail
source .ci/common.sh

rm -rf "$build/dist"
CXX=clang++ SKBUILD_CMAKE_DEFINE=CMAKE_COMPILE_WARNING_AS_ERROR=ON \
  python -m build -o "$build/dist" >"$build/wheel.log" ||
  { cat "$build/wheel.log"; exit 1; }
wheel=$(echo "$build"/dist/*.whl)
auditwheel show "$wheel"
python -m zipfile -l "$wheel" >"$build/wheel.txt"
for file in py.typed _core/__init__.pyi report/templates/report.html; do
  grep -q "^boxscore/$file " "$build/wheel.txt"
done

python3 -m venv --clear "$build/bare"
"$build/bare/bin/pip" install -q "$wheel" numpy==1.26.4
examples=$PWD/examples
(cd "$(mktemp -d)" && "$build/bare/bin/boxscore" eval "$examples/truth.json" "$examples/results.json")
same_digest qemu-x86_64 -cpu Nehalem "$build/bare/bin/python"

# Builds an sdist, and from it a wheel with Clang. The wheel must work with numpy alone, outside the
# checkout, and give the same results on a CPU without AVX. WHEEL_PYTHON picks another Python.
set -euo pipefail
source .ci/common.sh

rm -rf "$build/dist"
"${WHEEL_PYTHON:-python3}" -m venv --clear "$build/bare"
python -m build --sdist -o "$build/dist" >"$build/sdist.log"
CXX=clang++ SKBUILD_CMAKE_DEFINE=CMAKE_COMPILE_WARNING_AS_ERROR=ON \
  "$build/bare/bin/pip" wheel -q --no-deps --no-cache-dir -w "$build/dist" "$build"/dist/*.tar.gz
wheel=$(echo "$build"/dist/*.whl)
auditwheel show "$wheel"
python -m zipfile -l "$wheel" >"$build/wheel.txt"
for file in $(git -C python ls-files); do
  grep -q "^$file " "$build/wheel.txt" || { echo "The wheel lacks $file" && exit 1; }
done

"$build/bare/bin/pip" install -q "$wheel" numpy==1.26.4
examples=$PWD/examples
(cd "$(mktemp -d)" && "$build/bare/bin/boxscore" eval "$examples/truth.json" "$examples/results.json")
# Kernels that the environment chose for the real CPU would crash numpy on the emulated one.
same_digest qemu-x86_64 -cpu Nehalem -U OPENBLAS_CORETYPE "$build/bare/bin/python"

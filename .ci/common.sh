# Shared by the scripts here, which run from the root of the checkout.
build=$PWD/build/ci
export PATH=$build/venv/bin:$PATH
mkdir -p "$build"

as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }

# configure NAME CMAKE_OPTIONS...: sets up $build/NAME to build the package into its own python/.
configure() {
  local folder=$build/$1
  shift
  mkdir -p "$folder/python"
  git ls-files python | xargs cp --parents -t "$folder"
  cmake -S . -B "$folder" -G Ninja --log-level=WARNING -DSKBUILD=2 -DSKBUILD_PROJECT_VERSION=0 \
    -DCMAKE_CXX_COMPILER_LAUNCHER=ccache -DCMAKE_LIBRARY_OUTPUT_DIRECTORY="$folder/python/boxscore" \
    -DBOXSCORE_BINDING_FLAGS=-O0 -DPython_EXECUTABLE="$(command -v python)" -Dpybind11_DIR="$(python -m pybind11 --cmakedir)" "$@"
}

# same_digest COMMAND...: that Python gives the results which the tested installation gives.
same_digest() {
  python tests/platforms/digest.py >"$build/digest-here.txt"
  "$@" tests/platforms/digest.py >"$build/digest-there.txt"
  diff "$build/digest-here.txt" "$build/digest-there.txt"
}

# Shared by the scripts here, which run from the root of the checkout.
build=$PWD/build/ci
export PATH=$build/venv/bin:$PATH
mkdir -p "$build"

as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }

# configure NAME CMAKE_OPTIONS...: sets up $build/NAME to build the package into its own python/.
configure() {
  local folder=$build/$1
  shift
  rm -rf "$folder/python"
  mkdir -p "$folder/python"
  git ls-files python | xargs cp --parents -t "$folder"
  cmake -S . -B "$folder" -G Ninja --log-level=WARNING -DSKBUILD=2 -DSKBUILD_PROJECT_VERSION=0 \
    -DCMAKE_BUILD_TYPE=None -DBOXSCORE_BINDING_FLAGS=-O0 -DCMAKE_CXX_COMPILER_LAUNCHER=ccache \
    -DCMAKE_LIBRARY_OUTPUT_DIRECTORY="$folder/python/boxscore" \
    -DPython_EXECUTABLE="$(command -v python)" -Dpybind11_DIR="$(python -m pybind11 --cmakedir)" "$@"
}

# build_package NAME CMAKE_OPTIONS...: builds the package into $build/NAME/python.
build_package() {
  configure "$@" -DBOXSCORE_ONE_SHOT=ON
  cmake --build "$build/$1" -j "$(nproc)" -- --quiet
}

# same_digest COMMAND...: checks that this Python gives the same results as the tested installation.
same_digest() {
  python tests/platforms/digest.py >"$build/digest-here.txt"
  "$@" tests/platforms/digest.py >"$build/digest-there.txt"
  diff "$build/digest-here.txt" "$build/digest-there.txt"
}

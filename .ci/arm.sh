# Cross-compiles the package for aarch64, and compares its results under qemu with those here.
set -euo pipefail
source .ci/common.sh

root=$build/arm-root
mkdir -p "$root/lists/partial" "$root/debs"
apt=(apt-get -qq -oAPT::Architecture=arm64 -oAPT::Architectures=arm64 -oAPT::Sandbox::User="$(id -un)"
  -oDir::State::Lists="$root/lists" -oDir::Cache="$root" -oDir::State::status=/dev/null)
"${apt[@]}" update
version=$(python -c 'import sys; print("%d.%d" % sys.version_info[:2])')
(cd "$root/debs" && "${apt[@]}" download {python,libpython}"$version"-minimal "libpython$version-stdlib" \
  libc6 libexpat1 libffi8 libgcc-s1 libstdc++6 zlib1g)
for package in "$root"/debs/*.deb; do dpkg -x "$package" "$root"; done
pip install -q --upgrade --target "$root/site" --platform manylinux2014_aarch64 --only-binary :all: numpy==1.26.4

# Python's headers are the same on both: each is 64-bit, little-endian Linux.
build_package arm -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ -DCMAKE_CXX_FLAGS=-O2 \
  -DCMAKE_COMPILE_WARNING_AS_ERROR=ON
mv "$build"/arm/python/boxscore/_core.*x86_64*.so "$build/arm/python/boxscore/_core.so"
same_digest qemu-aarch64 -L "$root" -E PYTHONPATH="$build/arm/python:$root/site" -E PYTHONHOME="$root/usr" \
  "$root/usr/bin/python$version"

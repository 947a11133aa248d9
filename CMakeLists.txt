cmake_minimum_required(VERSION 3.18...4.1)
project(boxscore LANGUAGES CXX)

# The kernels use the vector extensions of GCC and Clang, and the code needs their C++20.
set(oldest_GNU 11)
set(oldest_Clang 14)
set(oldest_AppleClang 14)
set(oldest "${oldest_${CMAKE_CXX_COMPILER_ID}}")
if(NOT oldest OR CMAKE_CXX_COMPILER_VERSION VERSION_LESS oldest)
  message(FATAL_ERROR
    "boxscore needs GCC ${oldest_GNU}, Clang ${oldest_Clang} or later, but the compiler is "
    "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}. Choose another with the environment "
    "variable CXX, or on Windows with CMAKE_GENERATOR_TOOLSET=ClangCL.")
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# This takes under half the time from scratch, but an edit to one binding recompiles them all. The
# core's files stay separate, because merging them changes inlining and slows some loops by 8%.
option(BOXSCORE_ONE_SHOT "Compile the bindings as one file, and precompile system headers" OFF)

find_package(Threads REQUIRED)
include_directories(cpp)

# A fused multiply-add rounds once where the references round twice, so contraction stays off.
if(MSVC)
  add_compile_options(/W4 /clang:-ffp-contract=off /clang:-fno-math-errno)
  # Otherwise locking a mutex crashes if another package has loaded an older msvcp140.dll.
  add_compile_definitions(_DISABLE_CONSTEXPR_MUTEX_CONSTRUCTOR)
else()
  add_compile_options(-Wall -Wextra -Wshadow -ffp-contract=off -fno-math-errno)
endif()

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS cpp/*.cpp)
file(GLOB kernel_sources CONFIGURE_DEPENDS cpp/simd/*_kernels.cpp)
file(GLOB binding_sources CONFIGURE_DEPENDS cpp/bindings/*.cpp)
list(REMOVE_ITEM core_sources ${kernel_sources} ${binding_sources})

# The bindings take longest to compile. They are defined first, so that Ninja starts them first.
if(SKBUILD)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
  pybind11_add_module(_core NO_EXTRAS ${binding_sources})
  target_link_libraries(_core PRIVATE objects)
  target_compile_definitions(_core PRIVATE BOXSCORE_VERSION="${SKBUILD_PROJECT_VERSION}")
  set(BOXSCORE_BINDING_FLAGS -O2 CACHE STRING "Optimization of the bindings; -O0 builds fastest")
  target_compile_options(_core PRIVATE ${BOXSCORE_BINDING_FLAGS})
  set_target_properties(_core PROPERTIES UNITY_BUILD ${BOXSCORE_ONE_SHOT} UNITY_BUILD_BATCH_SIZE 0)
  # In a unity build, GCC takes each source file for a header, and warns of its private types.
  target_compile_options(_core PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  install(TARGETS _core DESTINATION boxscore)
endif()

# The core knows nothing of Python. Linking to `objects` brings in the core and its kernels.
add_library(core OBJECT ${core_sources})
if(BOXSCORE_ONE_SHOT)
  target_precompile_headers(core PRIVATE
    <algorithm> <atomic> <cmath> <functional> <memory> <numeric> <span> <sstream> <vector>)
endif()
add_library(objects INTERFACE)
target_sources(objects INTERFACE $<TARGET_OBJECTS:core>)
target_link_libraries(objects INTERFACE Threads::Threads ${CMAKE_DL_LIBS})

# Each kernel file is compiled once per instruction set; simd/dispatch.hpp chooses at run time.
function(add_kernels target)
  add_library(kernels_${target} OBJECT ${kernel_sources})
  target_compile_definitions(kernels_${target} PRIVATE BOXSCORE_TARGET=${target})
  target_compile_options(kernels_${target} PRIVATE ${ARGN})
  target_sources(objects INTERFACE $<TARGET_OBJECTS:kernels_${target}>)
endfunction()

include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ "" BOXSCORE_X86)
add_kernels(baseline)
if(BOXSCORE_X86)
  set(avx2 -mavx2 -mbmi -mbmi2 -mpopcnt)
  add_kernels(avx2 ${avx2})
  add_kernels(avx512 ${avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl)
  if(BOXSCORE_ONE_SHOT)
    target_precompile_headers(kernels_avx2 PRIVATE <immintrin.h>)
    target_precompile_headers(kernels_avx512 PRIVATE <immintrin.h>)
  endif()
endif()

# .ci/fuzz.sh links the fuzzers to this.
add_library(boxscore STATIC EXCLUDE_FROM_ALL)
target_link_libraries(boxscore PRIVATE objects)

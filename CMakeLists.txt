cmake_minimum_required(VERSION 3.18...4.1)
project(boxscore LANGUAGES CXX)

if(NOT CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  message(FATAL_ERROR "boxscore's kernels use vector extensions: build with GCC or Clang "
                      "(on Windows, set CMAKE_GENERATOR_TOOLSET=ClangCL)")
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

find_package(Threads REQUIRED)
include_directories(cpp)

# A fused multiply-add rounds once where the references round twice, so contraction stays off.
if(MSVC)
  add_compile_options(/W4 /clang:-ffp-contract=off /clang:-fno-math-errno)
else()
  add_compile_options(-Wall -Wextra -Wshadow -ffp-contract=off -fno-math-errno)
endif()

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS cpp/*.cpp)
file(GLOB kernel_sources CONFIGURE_DEPENDS cpp/simd/*_kernels.cpp)
file(GLOB binding_sources CONFIGURE_DEPENDS cpp/bindings/*.cpp)
list(REMOVE_ITEM core_sources ${kernel_sources} ${binding_sources})

# The core knows nothing of Python.
add_library(core STATIC ${core_sources})
target_link_libraries(core PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

# Each kernel file is compiled once per instruction set; simd/dispatch.hpp chooses at run time.
function(add_kernels target)
  add_library(kernels_${target} OBJECT ${kernel_sources})
  target_compile_definitions(kernels_${target} PRIVATE BOXSCORE_TARGET=${target})
  target_compile_options(kernels_${target} PRIVATE ${ARGN})
  target_sources(core PRIVATE $<TARGET_OBJECTS:kernels_${target}>)
endfunction()

include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ "" BOXSCORE_X86)
add_kernels(baseline)
if(BOXSCORE_X86)
  set(avx2 -mavx2 -mbmi -mbmi2 -mpopcnt)
  add_kernels(avx2 ${avx2})
  add_kernels(avx512 ${avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl)
endif()

if(SKBUILD)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
  pybind11_add_module(_core NO_EXTRAS ${binding_sources})
  target_link_libraries(_core PRIVATE core)
  target_compile_definitions(_core PRIVATE BOXSCORE_VERSION="${SKBUILD_PROJECT_VERSION}")
  # The bindings take longest to optimise, so builds that only check the code turn that off here.
  target_compile_options(_core PRIVATE ${BOXSCORE_BINDING_FLAGS})
  install(TARGETS _core DESTINATION boxscore)
endif()

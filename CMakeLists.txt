cmake_minimum_required(VERSION 3.25)
project(potluck VERSION 0.1.0 LANGUAGES C CXX)  # C for the checks in find_package(CapnProto).

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")

option(POTLUCK_WERROR "Treat warnings as errors" OFF)
option(POTLUCK_TESTS "Build the tests and the benchmark" ON)

find_package(Boost 1.81 REQUIRED)
find_package(CapnProto REQUIRED)
find_package(Threads REQUIRED)

# Everything but glibc is linked statically: a command then starts in a third of the time, and a
# node maps far less memory.
foreach(name capnp kj sodium yaml-cpp sqlite3 seccomp pugixml csv)
  find_library(${name}_archive lib${name}.a REQUIRED)
  add_library(${name}_static STATIC IMPORTED)
  set_target_properties(${name}_static PROPERTIES IMPORTED_LOCATION ${${name}_archive})
endforeach()
# Fused multiply-add would make a simulation depend on how it was compiled.
add_compile_options(-ffp-contract=off -ffunction-sections -fdata-sections -fstack-protector-strong)
add_link_options(-static-libstdc++ -static-libgcc -Wl,--gc-sections -Wl,-z,relro,-z,now,-z,pack-relative-relocs)

add_library(potluck_options INTERFACE)
target_include_directories(potluck_options INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_definitions(potluck_options INTERFACE POTLUCK_RELEASE="${PROJECT_VERSION}" _GLIBCXX_ASSERTIONS)
# Designated initialisers leave members at their defaults on purpose. GCC 12 sees overlaps in
# std::string, and uninitialised reads in std::variant, that are not there.
target_compile_options(potluck_options INTERFACE
  -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion -Wno-missing-field-initializers
  $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict$<SEMICOLON>-Wno-maybe-uninitialized> $<$<BOOL:${POTLUCK_WERROR}>:-Werror>)

# A library, potluck_NAME, of the sources in the calling folder other than main.cpp.
function(potluck_library name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(potluck_${name} STATIC ${sources})
  target_link_libraries(potluck_${name} PUBLIC potluck_options ${ARGN})
endfunction()

add_subdirectory(protocol)
add_subdirectory(overlay)
add_subdirectory(balancing)
add_subdirectory(node/core)
add_subdirectory(config)
add_subdirectory(node/host)
add_subdirectory(node/cli)
add_subdirectory(testbed)
if(POTLUCK_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

# For `./dev lint`. Most of clang-tidy's time goes on library headers, so it reads each folder as one
# file, whose name tells its analyser to look into what it includes. Sources that are programs, or that
# define macros, stand alone.
if(POTLUCK_TESTS)
  set(units "")
  file(GLOB_RECURSE sources RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS
    protocol/*.cpp config/*.cpp overlay/*.cpp balancing/*.cpp node/*.cpp testbed/*.cpp tests/*.cpp)
  foreach(source ${sources})
    file(STRINGS ${source} stands_alone REGEX "^(#define|int main)")
    cmake_path(GET source PARENT_PATH unit)
    if(stands_alone)
      set(unit ${source})
    endif()
    list(APPEND units ${unit})
    string(APPEND includes_of_${unit} "#include \"${source}\"  // NOLINT(bugprone-suspicious-include)\n")
  endforeach()
  list(REMOVE_DUPLICATES units)
  add_library(potluck_lint OBJECT EXCLUDE_FROM_ALL)
  foreach(unit ${units})
    file(CONFIGURE OUTPUT lint/${unit}/UnifiedSource.cpp CONTENT "${includes_of_${unit}}")
    target_sources(potluck_lint PRIVATE ${PROJECT_BINARY_DIR}/lint/${unit}/UnifiedSource.cpp)
  endforeach()
  list(JOIN units "\n" unit_list)
  file(CONFIGURE OUTPUT lint/units CONTENT "${unit_list}\n")
  configure_file(tests/.clang-tidy lint/tests/.clang-tidy COPYONLY)
  target_link_libraries(potluck_lint PRIVATE potluck_options potluck_schemas)
  target_compile_definitions(potluck_lint PRIVATE POTLUCK_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
endif()

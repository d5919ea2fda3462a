cmake_minimum_required(VERSION 3.22)
project(pairqual VERSION 0.2.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")

option(BUILD_TESTING "Build the tests" ON)
option(PAIRQUAL_WERROR "Treat compiler warnings as errors" OFF)
option(PAIRQUAL_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(PAIRQUAL_FUZZ "Build for libFuzzer, which needs clang" OFF)

# Designated initialisers leave fields at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion
                    -Wno-missing-field-initializers)
# GCC takes a source in a batch for a header, and would warn of its classes' unnamed namespaces.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
  # Its guesses about std::variant and std::vector are wrong, by the page.
  add_compile_options(-Wno-maybe-uninitialized -Wno-array-bounds -Wno-stringop-overflow)
endif()
if(PAIRQUAL_WERROR)
  add_compile_options(-Werror)
endif()
if(PAIRQUAL_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
  # The checks' data holds millions of addresses, which a PIE must relocate at every start.
  string(APPEND CMAKE_EXE_LINKER_FLAGS " -no-pie")
endif()
if(PAIRQUAL_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

find_package(fmt REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)
find_package(PkgConfig REQUIRED)

include(cmake/batches.cmake)

# One library per top folder, made of every .cpp below it but the program's commands
# and modules.
function(pairqual_library folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/${folder}/*.cpp")
  list(FILTER sources EXCLUDE REGEX "/cli/(main|[a-z]+_command)\\.cpp$")
  list(FILTER sources EXCLUDE REGEX "/harness/modules/[^/]*$")
  add_library(pairqual_${folder} STATIC)
  pairqual_add_in_batches(pairqual_${folder} ${sources})
  target_include_directories(pairqual_${folder} PUBLIC "${PROJECT_SOURCE_DIR}")
  target_link_libraries(pairqual_${folder} PUBLIC ${ARGN})
endfunction()

# A library from a vendor's folder must still be found once the target is installed. Linking with
# that path at once keeps CMake from padding it with an empty entry, which means ".".
function(pairqual_keep_library_path target)
  set_target_properties(${target} PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
  if(NOT PAIRQUAL_LIBRARIES) # those of scripts/package are only on the host that builds
    set_target_properties(${target} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  endif()
endfunction()

add_subdirectory(base)
add_subdirectory(cases)
add_subdirectory(matrix)
add_subdirectory(reports)
add_subdirectory(harness)
add_subdirectory(bench EXCLUDE_FROM_ALL)
include(cmake/install.cmake)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()

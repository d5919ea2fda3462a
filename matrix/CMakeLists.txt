pairqual_library(matrix pairqual_base)
if(PAIRQUAL_SANITIZE)
  # Unoptimised, the diagnosis would take most of the tests' time. GCC's guesses about values that
  # may be unset are wrong under the sanitizers.
  target_compile_options(pairqual_matrix PRIVATE -O1 $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
endif()

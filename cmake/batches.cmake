# Compiles a target's sources in one batch for each folder. A small file takes far longer to parse
# the standard library than to compile itself. In return, the names in the unnamed namespaces of one
# folder must differ.
#
# CMake's own unity build cannot name its files, and clang's analyzer looks into included sources
# only if the including file has "UnifiedSource" in its name.
function(pairqual_add_in_batches target)
  foreach(source IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(RELATIVE_PATH source BASE_DIRECTORY "${PROJECT_SOURCE_DIR}")
    cmake_path(GET source PARENT_PATH folder)
    string(REPLACE "/" "-" batch "${folder}")
    list(APPEND batches ${batch})
    string(APPEND lines_of_${batch} "#include \"${source}\"  // NOLINT(bugprone-suspicious-include)\n")
  endforeach()
  list(REMOVE_DUPLICATES batches)
  foreach(batch IN LISTS batches)
    set(file "${PROJECT_BINARY_DIR}/batches/${target}/UnifiedSource-${batch}.cpp")
    file(CONFIGURE OUTPUT "${file}" CONTENT "${lines_of_${batch}}")
    target_sources(${target} PRIVATE "${file}")
    # No time of a run is spent in these folders, and -O1 compiles them a quarter sooner.
    if(batch MATCHES "^(cases|harness-(access|cli|doctor|inventory|server.*)|reports-(bundle|explain))$")
      set_source_files_properties("${file}" PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
    endif()
  endforeach()
endfunction()

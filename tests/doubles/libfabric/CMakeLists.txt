# For LD_LIBRARY_PATH. It takes nothing from the harness, so that the two cannot share a mistake.
add_library(libfabric_double SHARED)
pairqual_add_in_batches(libfabric_double link.cpp objects.cpp offers.cpp posts.cpp progress.cpp)
target_include_directories(libfabric_double PRIVATE "${PROJECT_SOURCE_DIR}")
target_compile_options(libfabric_double PRIVATE -O0)
target_link_options(libfabric_double PRIVATE
                    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/symbols.map")
set_target_properties(libfabric_double PROPERTIES OUTPUT_NAME fabric SOVERSION 1
                      LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/symbols.map")

# Each NAME.cpp here is the program bench_NAME, which scripts/bench builds when a row needs it.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(bench_${name} "${source}")
  target_link_libraries(bench_${name} PRIVATE pairqual_harness)
endforeach()
target_include_directories(bench_libfabric_loop SYSTEM PRIVATE ${LIBFABRIC_HEADERS})

find_package(CLI11 REQUIRED)
pkg_check_modules(HOST REQUIRED IMPORTED_TARGET libmnl numa libmd)
find_package(Threads REQUIRED)
add_subdirectory(modules)
# Only its headers: workers load the host's library.
find_path(LIBFABRIC_HEADERS rdma/fabric.h REQUIRED)
# Beast and Asio have nothing but headers.
find_path(BOOST_HEADERS boost/beast/http/parser.hpp REQUIRED)

set(build_info "${CMAKE_CURRENT_BINARY_DIR}/build_info.cpp")
add_custom_target(build_info
  COMMAND "${CMAKE_COMMAND}" "-DSOURCE=${PROJECT_SOURCE_DIR}" "-DVERSION=${PROJECT_VERSION}"
          "-DOUTPUT=${build_info}" -P "${PROJECT_SOURCE_DIR}/cmake/build_info.cmake"
  BYPRODUCTS "${build_info}")

pairqual_library(harness pairqual_cases pairqual_reports PkgConfig::HOST)
target_sources(pairqual_harness PRIVATE "${build_info}")
include("${PROJECT_SOURCE_DIR}/cmake/recipes.cmake")
include("${PROJECT_SOURCE_DIR}/cmake/live_page.cmake")
target_link_libraries(pairqual_harness PRIVATE CLI11::CLI11 Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(pairqual_harness SYSTEM PUBLIC ${VERBS_INCLUDE_DIRS} ${MLX5_INCLUDE_DIRS})
target_include_directories(pairqual_harness SYSTEM PRIVATE ${LIBFABRIC_HEADERS} ${BOOST_HEADERS})
add_dependencies(pairqual_harness modules)

file(GLOB commands CONFIGURE_DEPENDS cli/*_command.cpp)
add_executable(pairqual)
pairqual_add_in_batches(pairqual cli/main.cpp ${commands})
target_link_libraries(pairqual PRIVATE pairqual_harness)
set_target_properties(pairqual PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")

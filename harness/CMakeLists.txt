find_package(CLI11 REQUIRED)

pairqual_library(harness pairqual_cases pairqual_reports)
target_link_libraries(pairqual_harness PRIVATE CLI11::CLI11)

file(GLOB commands CONFIGURE_DEPENDS cli/*_command.cpp)
add_executable(pairqual cli/main.cpp ${commands})
target_link_libraries(pairqual PRIVATE pairqual_harness)
set_target_properties(pairqual PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")

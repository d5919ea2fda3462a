find_package(GTest REQUIRED)

# One GoogleTest program per source folder, made of every .cpp in the matching folder here.
function(pairqual_unit_tests folder)
  file(GLOB sources CONFIGURE_DEPENDS "${folder}/*.cpp")
  if(NOT sources)
    return()
  endif()
  add_executable(${folder}_tests ${sources})
  target_link_libraries(${folder}_tests PRIVATE ${ARGN} GTest::gmock GTest::gtest_main)
  target_compile_definitions(${folder}_tests PRIVATE TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
  # Optimising test bodies costs more time than running them does.
  target_compile_options(${folder}_tests PRIVATE -O0)
  add_test(NAME ${folder} COMMAND ${folder}_tests --gtest_brief=1)
  set_tests_properties(${folder} PROPERTIES TIMEOUT 600)
endfunction()

pairqual_unit_tests(base pairqual_base)
pairqual_unit_tests(cases pairqual_cases)
pairqual_unit_tests(matrix pairqual_matrix)
pairqual_unit_tests(reports pairqual_reports)
pairqual_unit_tests(harness pairqual_harness)

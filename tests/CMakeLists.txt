find_package(GTest REQUIRED)

# A GoogleTest program, NAME_tests, made of every .cpp in a folder here.
function(pairqual_unit_tests name folder)
  file(GLOB sources CONFIGURE_DEPENDS "${folder}/*.cpp")
  add_executable(${name}_tests)
  pairqual_add_in_batches(${name}_tests ${sources})
  target_link_libraries(${name}_tests PRIVATE ${ARGN} GTest::gmock GTest::gtest_main)
  target_compile_definitions(${name}_tests PRIVATE TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
  # Optimising test bodies costs more time than running them does.
  target_compile_options(${name}_tests PRIVATE -O0)
  add_test(NAME ${name} COMMAND ${name}_tests --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES TIMEOUT 600)
endfunction()

pairqual_unit_tests(base base pairqual_base)
pairqual_unit_tests(cases cases pairqual_cases)
pairqual_unit_tests(matrix matrix pairqual_matrix)
pairqual_unit_tests(reports reports pairqual_reports)

add_library(two_ends STATIC harness/support/two_ends.cpp)
target_link_libraries(two_ends PUBLIC pairqual_harness)
target_compile_options(two_ends PRIVATE -O0)

pairqual_unit_tests(harness harness two_ends)
# A program of its own, so that the lab can run it on verbs devices.
pairqual_unit_tests(transport_contract harness/contract pairqual_harness)
# The same on two real providers of libfabric, with no traffic that leaves the host.
function(pairqual_libfabric_contract provider device promises)
  set(name transport_contract_${provider})
  add_test(NAME ${name} COMMAND transport_contract_tests --gtest_brief=1)
  set(variables PAIRQUAL_CONTRACT_BACKEND=libfabric PAIRQUAL_CONTRACT_PROVIDER=${provider}
                PAIRQUAL_CONTRACT_DEVICES=${device},${device} PAIRQUAL_CONTRACT_PROMISES=${promises})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600 ENVIRONMENT "${variables}")
endfunction()
pairqual_libfabric_contract(tcp lo messages,immediates)
pairqual_libfabric_contract(shm shm messages,immediates,atomics)
# This one defines libibverbs' functions itself, and watches the harness's mappings.
pairqual_unit_tests(fake_verbs harness/fake_verbs two_ends)
target_link_options(fake_verbs_tests PRIVATE LINKER:--wrap=mmap,--wrap=munmap)
# This one has its own main(), and can keep signals from its workers.
pairqual_unit_tests(supervisor harness/supervisor pairqual_harness)
target_link_options(supervisor_tests PRIVATE LINKER:--wrap=kill)

add_executable(pattern_loops_tests pattern_loops/main.cpp)
target_link_libraries(pattern_loops_tests PRIVATE pairqual_harness)
add_test(NAME pattern_loops COMMAND pattern_loops_tests)

# Other builds declare it too, so that scripts/lint finds it. Of the harness it takes only the
# parsers, because the rest would double the time of its build.
add_executable(fuzz_parsers EXCLUDE_FROM_ALL fuzz/parsers.cpp)
target_link_libraries(fuzz_parsers PRIVATE pairqual_reports)
if(PAIRQUAL_FUZZ)
  pairqual_add_in_batches(fuzz_parsers ../harness/exec/output_lines.cpp ../harness/exec/output_reader.cpp
                          ../harness/exec/allowed_skips.cpp ../harness/exec/telling_lines.cpp
                          ../harness/doctor/approved_versions.cpp ../harness/doctor/examination.cpp)
  target_compile_options(fuzz_parsers PRIVATE -ffunction-sections)
  target_link_options(fuzz_parsers PRIVATE -fsanitize=fuzzer LINKER:--gc-sections)
endif()

add_subdirectory(exec_sample)
add_subdirectory(stub_cluster)
add_subdirectory(campaign)
add_subdirectory(slowdowns)
add_subdirectory(made_up_hosts)
add_subdirectory(doubles/cards)
add_subdirectory(doubles/libfabric)

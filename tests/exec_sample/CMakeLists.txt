find_package(MPI QUIET COMPONENTS C)
if(NOT MPI_C_FOUND)
  message(WARNING "With no MPI there is no sample_pair_test, and the tests that use it will fail")
  return()
endif()

add_executable(sample_pair_test pair_test.cpp)
target_link_libraries(sample_pair_test PRIVATE GTest::gtest MPI::MPI_C)
target_compile_definitions(sample_pair_test PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)

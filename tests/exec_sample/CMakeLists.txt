find_package(MPI REQUIRED COMPONENTS C)

add_executable(sample_pair_test pair_test.cpp)
target_link_libraries(sample_pair_test PRIVATE GTest::gtest MPI::MPI_C)
target_compile_definitions(sample_pair_test PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)

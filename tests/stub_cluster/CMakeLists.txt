# Optimised, unlike the other tests: it is also what bench/rows/conductor.py measures.
add_executable(stub_cluster)
pairqual_add_in_batches(stub_cluster main.cpp stub_cluster.cpp stub_fabric.cpp)
target_link_libraries(stub_cluster PRIVATE pairqual_harness)

# Optimised, unlike the other tests: it is also what bench/rows/conductor.py measures.
add_library(stub_workers STATIC stub_cluster.cpp)
target_link_libraries(stub_workers PUBLIC pairqual_harness)

add_executable(stub_cluster)
pairqual_add_in_batches(stub_cluster main.cpp named_faults.cpp)
target_link_libraries(stub_cluster PRIVATE stub_workers)

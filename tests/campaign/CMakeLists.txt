# Optimised, because it makes thousands of runs.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(campaign)
pairqual_add_in_batches(campaign ${sources})
target_link_libraries(campaign PRIVATE stub_workers)

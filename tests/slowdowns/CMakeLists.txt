# Optimised, because it judges millions of tables.
find_package(Threads REQUIRED)
add_executable(slowdown_campaign main.cpp)
target_link_libraries(slowdown_campaign PRIVATE pairqual_matrix Threads::Threads)

# For LD_PRELOAD. It takes nothing from the harness, so that the two cannot share a mistake.
add_library(made_up_verbs MODULE)
pairqual_add_in_batches(made_up_verbs devices.cpp pace.cpp queues.cpp)
target_include_directories(made_up_verbs PRIVATE "${PROJECT_SOURCE_DIR}")

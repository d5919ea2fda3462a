// Besides its tests, this program is the worker that a supervisor starts, and the rank that
// tests/e2e/test_busy_conductor.py launches.
#include <gtest/gtest.h>

#include <csignal>

#include "tests/harness/supervisor/roles.hpp"

int main(int count, char** words) {
  std::signal(SIGPIPE, SIG_IGN);
  const std::vector<std::string> arguments{words + 1, words + count};
  if (!arguments.empty() && arguments[0] == "worker") return pairqual::play_worker();
  if (arguments.size() == 2 && arguments[0] == "rank") return pairqual::play_rank(arguments[1]);
  testing::InitGoogleTest(&count, words);
  return RUN_ALL_TESTS();
}

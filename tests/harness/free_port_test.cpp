#include <gtest/gtest.h>

#include <set>

#include "harness/exec/command_monitor.hpp"

namespace pairqual {
namespace {

// Among so many, the kernel alone nearly always gives one twice.
TEST(FreeTcpPort, NoTwoServersAreGivenTheSame) {
  std::set<std::uint16_t> ports;
  for (int server = 0; server < 300; ++server) ports.insert(free_tcp_port());
  EXPECT_EQ(ports.size(), 300U);
}

}  // namespace
}  // namespace pairqual

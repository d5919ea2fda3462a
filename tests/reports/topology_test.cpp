#include <gmock/gmock.h>

#include <fstream>

#include "base/errors.hpp"
#include "reports/input/topology_file.hpp"
#include "tests/reports/temporary_folder.hpp"

namespace pairqual {
namespace {

using testing::ElementsAre;
using testing::ThrowsMessage;

// "RAIL SWITCH" for each device.
std::vector<std::string> placed(const std::string& text) {
  const TemporaryFolder folder;
  const std::string path = (folder.path() / "cabling.csv").string();
  std::ofstream{path} << text;
  const std::vector<DeviceName> devices{{"n1", "mlx5_0"}, {"n1", "mlx5_10", 2}, {"n2", "mlx5_0"}};
  std::vector<std::string> found;
  for (const Placement& one : place_devices(read_topology(path), devices))
    found.push_back(one.rail + " " + one.leaf_switch);
  return found;
}

TEST(Topology, EverySpellingOfATableGivesTheSame) {
  for (const char* text : {
           "device,rail,switch\nn1/mlx5_0,1,a\nn1/mlx5_10:2,2,a\nn2/mlx5_0,1,b\n",
           "\xEF\xBB\xBFHall 3\r\n\r\nNode;HCA;Leaf "
           "Switch;Rail;Rack\r\nN1.example.org;MLX5_0;a;1,0;7\r\n"
           "n1 ; mlx5_10:2 ; A ; 2 "
           ";7\r\n;;;;\r\nn2;mlx5_0;b;1.0;7\r\nn2;mlx5_0;b;1.0E+00;7\r\n;;spare;;7\r\nTotal;;;5",
           "| host | device | rail | switch |\n|---|---|---|---|\n| * | 0 | 1 | - |\n"
           "| * | 10:2 | 2 | n/a |\n| n1 | * | | a |\n| n2 | mlx5_[0-3] | | b |\n",
           "device,rail,switch\n*,2,a\nmlx5_0,1,\nn[2-9]/mlx5_0,,b\nn1/mlx5_10,9,z\n",
           "host,devices,switch,rail\nn1,\"mlx5_0, mlx5_10:2\",a,\nn2,mlx5_0,b,\n*,0,,1\n*,*,,2\n",
       }) {
    EXPECT_THAT(placed(text), ElementsAre("1 a", "2 a", "1 b")) << text;
  }
}

TEST(Topology, WhatCouldBeMisreadIsRefused) {
  for (const auto& entry : std::vector<std::pair<std::string, std::string>>{
           {"", "empty"},
           {"device,rail\n", "names no device"},
           {"host,rail\nn1,1\n", "is a header with 'device'"},
           {"host,device,rail\nn1,mlx5_0,1\n,mlx5_1,2\n", "cabling.csv:3: no host"},
           {"host,device,rail\nn1,,1\n", "cabling.csv:2: no device"},
           {"host,device,rail\nn[32-01],mlx5_0,1\n", "cabling.csv:2: .* low-to-high ranges"},
           {"device,switch\nn1/*,a\nn1/mlx5_?,b\n", "lines 2 and 3 give n1/mlx5_0 the switches"},
       }) {
    EXPECT_THAT([&] { placed(entry.first); },
                ThrowsMessage<InputError>(testing::ContainsRegex(entry.second)));
  }
}

TEST(Topology, TheOrderKeepsRailsAndSwitchesTogether) {
  std::vector<Placement> all{{"a", "", ""},    {"b", "2", "s1"}, {"c", "1", "s10"},
                             {"d", "1", "s2"}, {"e", "2", "s1"}, {"f", "1", "s10"},
                             {"g", "3", "s2"}, {"h", "1", ""}};
  sort_by_switch(all);
  std::string order;
  for (const Placement& one : all) order += one.device;
  EXPECT_EQ(order, "dgcfhbea");
}

}  // namespace
}  // namespace pairqual

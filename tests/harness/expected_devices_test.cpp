#include <gmock/gmock.h>

#include "harness/setup/steps.hpp"
#include "matrix/findings/missing_devices.hpp"
#include "matrix/plan/device_lists.hpp"

namespace pairqual {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::StartsWith;

class Ping : public testing::Test {
 protected:
  // The driver numbers whatever cards it finds from 0.
  void add_host(const std::string& name, const std::vector<std::string>& slots,
                const std::string& board = "fast") {
    Host& host = fleet.hosts.emplace_back(Host{.name = name});
    for (const std::string& slot : slots) {
      host.selected.push_back("mlx5_" + std::to_string(host.selected.size()));
      Device& device = fleet.devices.emplace_back(
          Device{.name = {name, host.selected.back()}, .host = fleet.hosts.size() - 1});
      device.described.inventory.board = board;
      device.described.inventory.pci_address = slot;
    }
    host.survey.ports.ports = host.selected;
  }

  std::vector<std::string> warnings(std::uint32_t expected_devices = 0) {
    FleetOptions options;
    options.survey.backend = "verbs";
    if (expected_devices > 0) options.expected_devices = {{std::nullopt, expected_devices}};
    return check_expected_devices(fleet, options, {});
  }

  Fleet fleet;
};

TEST_F(Ping, TheSlotIsNamedSinceNamesShift) {
  add_host("n1", {"1a", "3c", "5e"});
  add_host("n2", {"1a", "5e"});
  EXPECT_THAT(
      warnings(),
      ElementsAre(StartsWith(
          "n2 has 2 devices, compared with 3 on 1 similar host; it lacks PCI 3c (mlx5_1 on n1);")));
  EXPECT_THAT(fleet.missing_devices, IsEmpty());
  EXPECT_THAT(warnings(3), IsEmpty());
  ASSERT_EQ(fleet.missing_devices.size(), 1);
  EXPECT_EQ(diagnosis::missing_devices_text(fleet.missing_devices[0]),
            "host n2: 2 of 3 expected devices; missing PCI 3c (mlx5_1 on n1)");
}

TEST_F(Ping, ExpectingTooFewHidesNothing) {
  add_host("n1", {"1a", "3c", "5e"});
  add_host("n2", {"1a", "5e"});
  EXPECT_THAT(warnings(2), ElementsAre(StartsWith("more devices than the 2 expected on n1"),
                                       StartsWith("n2 has 2 devices")));
}

TEST_F(Ping, OtherCardsOrOneLargerHostAreNoMeasure) {
  add_host("n1", {"1a", "3c"});
  add_host("n2", {"1a", "3c"});
  add_host("big", {"1a", "3c", "5e"});
  add_host("storage", {"1a"}, "slow");
  EXPECT_THAT(warnings(), IsEmpty());
}

TEST_F(Ping, ADeviceThatWasLeftOutIsNotMissing) {
  add_host("n1", {"1a", "3c"});
  add_host("n2", {"1a"});
  fleet.hosts[1].survey.ports.ports.emplace_back("mlx5_1");
  EXPECT_THAT(warnings(), IsEmpty());
}

TEST(DeviceLists, NcclsExactFormsTakeEveryPortOfADevice) {
  const std::vector<DeviceName> ports{
      {"n", "mlx5_1"}, {"n", "mlx5_1", 2}, {"n", "mlx5_10"}, {"n", "mlx5_2"}};
  EXPECT_THAT(select_devices("=mlx5_1,mlx5_2", ports),
              ElementsAre(Selected{0, true}, Selected{1, false}, Selected{3, true}));
  EXPECT_THAT(select_devices("=mlx5_1:2", ports), ElementsAre(Selected{1, true}));
  EXPECT_THAT(select_devices("^=mlx5_1,mlx5_2", ports), ElementsAre(Selected{2, false}));
  EXPECT_THAT([&] { select_devices("mlx5", ports); },
              testing::ThrowsMessage<InputError>(testing::HasSubstr("write 'mlx5*'")));
}

TEST(LeftOutHosts, APatternThatFitsAHostKeepsItIn) {
  for (const char* list : {"", "mlx5_*", "n*/mlx5_*", "n1/0,1", "^n2/mlx5_0", "^n1/*"})
    EXPECT_FALSE(leaves_out_host(list, "n2")) << list;
  for (const char* list : {"n1/0,n3/0", "^n2/*", "mlx5_*,^n1/0,n2/*"})
    EXPECT_TRUE(leaves_out_host(list, "n2")) << list;
}

}  // namespace
}  // namespace pairqual

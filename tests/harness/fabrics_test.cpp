// Which ports are taken for one fabric, which are set apart, and what a run says of them.
#include <gmock/gmock.h>

#include "base/random.hpp"
#include "base/sorted.hpp"
#include "harness/runners/device_timeouts.hpp"
#include "harness/setup/steps.hpp"

namespace pairqual {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// Its workers close at once.
class ClosingCluster final : public Cluster {
 public:
  [[nodiscard]] Rank size() const override { return 1; }
  void send(Rank /*to*/, RankMessage message) override {
    closed.push_back(std::get<ToWorker>(message).worker);
  }
  std::optional<Delivery> receive(Seconds /*timeout*/) override {
    return Delivery{0, FromWorker{closed.at(answered_++), DeviceReply{}}};
  }
  [[nodiscard]] Seconds elapsed() const override { return {}; }
  [[nodiscard]] std::optional<std::string> interruption() const override { return {}; }
  std::vector<Rank> ping_ranks() override { return {}; }
  void stop_workers() override {}

  std::vector<std::uint32_t> closed;

 private:
  std::size_t answered_ = 0;
};

class Fabrics : public testing::Test {
 protected:
  Fabrics() {
    fleet.hosts = {{.name = "n1"}, {.name = "n2"}};
    fleet.devices.reserve(64);
    options.survey.backend = "verbs";
  }

  DeviceInventory& add(const std::string& board, const std::string& link_layer) {
    const auto slot = static_cast<std::uint32_t>(fleet.devices.size());
    const std::string name = "d" + std::to_string(slot);
    Host& own = fleet.hosts[host];
    own.selected.push_back(name);
    own.survey.ports.ports.push_back(name);
    own.survey.ports.link_layers[name] = link_layer;
    Device& device =
        fleet.devices.emplace_back(Device{.name = {own.name, name}, .host = host, .slot = slot});
    device.described.counts_retries = true;
    return device.described.inventory = {.name = device.name.full(),
                                         .board = board,
                                         .guid = name,
                                         .link_layer = link_layer,
                                         .port_state = "ACTIVE",
                                         .rate_gbps = 400};
  }
  DeviceInventory& infiniband(const std::string& board, std::uint32_t lid,
                              std::uint32_t sm_lid = 1) {
    DeviceInventory& facts = add(board, "InfiniBand");
    facts.subnet = "fe80::/64";
    facts.lid = lid;
    facts.sm_lid = sm_lid;
    return facts;
  }
  // It has the address 10.0.NETWORK.1.
  DeviceInventory& roce(const std::string& board, int network,
                        std::vector<std::string> routes = {}) {
    DeviceInventory& facts = add(board, "Ethernet");
    facts.gid = "::ffff:10.0." + std::to_string(network) + ".1";
    facts.subnet = "10.0." + std::to_string(network) + ".0/24";
    facts.networks = {{3, "RoCE v2 IPv4", facts.subnet}};
    routes.push_back(facts.subnet);
    fleet.devices.back().described.routes = routes;
    return facts;
  }
  void compute_cards(std::uint32_t count) {
    for (std::uint32_t card = 0; card < count; ++card) infiniband("compute", 10 + card);
  }

  bool meet(DeviceIndex one, DeviceIndex other) {
    name_fabrics(fleet);
    return may_meet(fabric_or_link_layer(fleet.devices[one]),
                    fabric_or_link_layer(fleet.devices[other]));
  }
  std::vector<std::string> kept() {
    return transformed(fleet.devices, [](const Device& device) { return device.name.device; });
  }
  std::vector<std::string> warnings() {
    name_fabrics(fleet);
    const PairPlan pairs =
        plan_pairs({}, fleet.chosen_names(), transformed(fleet.devices, fabric_or_link_layer));
    return warnings_about(fleet, pairs, options,
                          {.cases = cases_of_level(catalogue({}), Level::standard)});
  }

  Fleet fleet;
  FleetOptions options;
  ClosingCluster cluster;
  std::size_t host = 0;
};

TEST_F(Fabrics, AnotherSubnetManagerOrASharedLidProvesAnotherFabric) {
  compute_cards(3);
  infiniband("storage", 50, 7);
  infiniband("bridge", 11);
  infiniband("newer compute", 60);
  EXPECT_TRUE(meet(0, 1));
  EXPECT_FALSE(meet(0, 3));
  EXPECT_FALSE(meet(0, 4));
  EXPECT_TRUE(meet(0, 5));
}

TEST_F(Fabrics, LikeCardsInOneSlotMustMeetThoughEachHasAManagerOfItsOwn) {
  infiniband("compute", 2, 1).pci_address = "0000:18:00.0";
  host = 1;
  infiniband("compute", 3, 9).pci_address = "0000:18:00.0";
  EXPECT_TRUE(meet(0, 1));
}

TEST_F(Fabrics, HostsOfUnlikeCardsMustMeetThoughEachHasAManagerOfItsOwn) {
  compute_cards(2);
  infiniband("storage", 50, 7);
  host = 1;
  for (const std::uint32_t lid : {10U, 11U}) infiniband("newer compute", lid, 9);
  infiniband("storage", 51, 7);
  EXPECT_TRUE(meet(0, 3));
  EXPECT_FALSE(meet(0, 2));
  for (const DeviceIndex port : {3U, 4U}) fleet.devices[port].described.inventory.sm_lid = 1;
  EXPECT_TRUE(meet(0, 3)) << "two managers with one LID give out the same LIDs";
}

TEST_F(Fabrics, AStorageServerInTheJobJoinsNoFabrics) {
  compute_cards(2);
  infiniband("storage", 50, 7);
  host = 1;
  infiniband("storage", 51, 7);
  EXPECT_TRUE(meet(2, 3));
  EXPECT_FALSE(meet(0, 3));
}

TEST_F(Fabrics, EachHostHasComputeCardsOfItsOwn) {
  for (int port = 0; port < 3; ++port) roce("compute", 1);
  host = 1;
  roce("newer compute", 2);
  EXPECT_TRUE(meet(0, 3)) << "the missing route is a fault";
  fleet.devices.pop_back();
  infiniband("older compute", 2);
  name_fabrics(fleet);
  leave_out_lone_ports(cluster, fleet);
  EXPECT_EQ(kept().size(), 4) << "or nothing of n2 would be tested";
}

TEST_F(Fabrics, APortIsNotSpareIfAnotherHostUsesItsLike) {
  for (host = 0; host < 2; ++host) {
    compute_cards(2);
    roce("storage", 1).pci_address = "0000:40:00.0";
  }
  fleet.devices.back().described.inventory.port_state = "DOWN";
  leave_out_spare_ports(cluster, fleet);
  EXPECT_EQ(kept().size(), 6);
}

TEST_F(Fabrics, OneLidOnTwoLikeCardsOnlyWarns) {
  compute_cards(2);
  infiniband("compute", 10);
  EXPECT_TRUE(meet(0, 2));
  EXPECT_THAT(warnings(), ElementsAre(HasSubstr("n1/d0 and n1/d2 have the same LID")));
}

TEST_F(Fabrics, EthernetSubnetsAreApartOnlyWithoutRoutes) {
  compute_cards(8);
  roce("storage", 1, {"10.0.2.0/23"});
  roce("storage", 2, {"10.0.0.0/16"});
  roce("management", 9, {"0.0.0.0/0"});
  roce("storage", 5).networks = {{1, "RoCE v2 IPv6 link-local", "fe80::/64"}};
  EXPECT_TRUE(meet(8, 9));
  EXPECT_FALSE(meet(0, 8));
  EXPECT_TRUE(meet(11, 8) && meet(11, 10)) << "nothing shows where a link-local port is";
  fleet.devices[9].described.routes = {{"10.0.1.0/24"}};
  EXPECT_FALSE(meet(8, 10));
  fleet.devices[9].described.routes.reset();
  EXPECT_TRUE(meet(8, 10)) << "routes that are not known prove nothing";
}

TEST_F(Fabrics, ComputeCardsWithNoRouteBetweenThemAreStillTested) {
  for (int rail = 0; rail < 4; ++rail) roce("compute", rail);
  EXPECT_TRUE(meet(0, 3));
}

TEST_F(Fabrics, PortsOfOneRealSubnetAreNeverSetApart) {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    Random random{seed};
    fleet.devices.clear();
    for (std::uint32_t port = 0; port < 12; ++port) {
      host = random.below(2);
      infiniband("board" + std::to_string(random.below(3)), 2 + port).pci_address =
          std::to_string(random.below(8));
    }
    for (int port = 0; port < 3; ++port)
      infiniband("other", 2 + static_cast<std::uint32_t>(random.below(20)),
                 1 + static_cast<std::uint32_t>(random.below(2)));
    for (DeviceIndex port = 1; port < 12; ++port) ASSERT_TRUE(meet(0, port)) << "seed " << seed;
  }
}

TEST_F(Fabrics, ALonePortIsLeftOutUnlessItsLikeHavePeers) {
  roce("management", 9);
  compute_cards(2);
  infiniband("compute", 2, 7);
  name_fabrics(fleet);
  leave_out_lone_ports(cluster, fleet);
  EXPECT_THAT(kept(), ElementsAre("d1", "d2", "d3"));
  EXPECT_THAT(cluster.closed, ElementsAre(0));
  EXPECT_EQ(fleet.device_of(fleet.route(2, 1).worker), 2);
  EXPECT_THAT(warnings(), Contains(HasSubstr("left out n1/d0: the only port")));
}

TEST_F(Fabrics, ADownPortIsSpareOnlyIfNothingSaysThatItShouldBeUp) {
  for (const char* address : {"0000:18:00.0", "0000:40:00.0", "0000:40:00.1"})
    infiniband("compute", 2).pci_address = address;
  roce("management", 1);
  roce("management", 2);
  for (const DeviceIndex down : {1U, 2U, 3U, 4U})
    fleet.devices[down].described.inventory.port_state = "DOWN";
  fleet.devices[4].described.was_used = true;
  leave_out_spare_ports(cluster, fleet);
  EXPECT_THAT(kept(), ElementsAre("d0", "d1", "d4"));
}

TEST_F(Fabrics, ARateKeepsThePortThatTrainedLowAndTheOneThatIsDown) {
  compute_cards(4);
  fleet.devices[1].described.inventory.rate_gbps = 200;
  fleet.devices[2].described.inventory.port_state = "DOWN";
  fleet.devices[2].described.inventory.rate_gbps = 10;
  infiniband("storage", 50).rate_gbps = 200;
  name_fabrics(fleet);
  options.rate_gbps = 400;
  filter_ports(cluster, fleet, options);
  EXPECT_THAT(kept(), ElementsAre("d0", "d1", "d2", "d3"));
  EXPECT_EQ(fleet.hosts[0].selected, kept());
}

TEST_F(Fabrics, ASubnetKeepsThePortThatLostItsAddress) {
  roce("compute", 1);
  roce("compute", 1).networks.clear();
  roce("compute", 2).networks.clear();
  fleet.devices.back().described.has_unchosen_network = true;
  roce("storage", 3).networks.clear();
  options.networks.subnets = {"10.0.1.0/24"};
  filter_ports(cluster, fleet, options);
  EXPECT_THAT(kept(), ElementsAre("d0", "d1"));
}

TEST_F(Fabrics, ALostComputeCardShowsBesideOtherPorts) {
  fleet.hosts.pop_back();
  compute_cards(8);
  fleet.hosts[0].survey.ports.not_for_data["d7"] = "a bridge";
  for (int port = 0; port < 4; ++port) roce("storage", 1);
  options.expected_devices = {{std::nullopt, 8}};
  EXPECT_THAT(check_expected_devices(fleet, options, {}),
              ElementsAre(HasSubstr("--expect-devices infiniband=7,ethernet=4")));
  EXPECT_THAT(fleet.missing_devices, IsEmpty());
  options.expected_devices = {{LinkLayer::infiniband, 8}, {LinkLayer::ethernet, 4}};
  EXPECT_THAT(check_expected_devices(fleet, options, {}), IsEmpty());
  ASSERT_EQ(fleet.missing_devices.size(), 1);
  EXPECT_EQ(fleet.missing_devices[0].found, 7);
}

TEST_F(Fabrics, EachThingThatAPassWouldHideIsSaid) {
  for (int port = 0; port < 3; ++port) roce("compute", 1).mtu_bytes = 4096;
  EXPECT_THAT(warnings(), IsEmpty());
  DeviceInventory& first = fleet.devices[0].described.inventory;
  first.mtu_bytes = 1024;
  first.networks.push_back({5, "RoCE v2 IPv4", "10.9.0.0/24"});
  first.physical_port = fleet.devices[1].described.inventory.physical_port = "p0";
  first.pkeys = {{0, 0xffff}, {1, 0x8012}};
  fleet.devices[2].described.inventory.networks = {{1, "RoCE v2 IPv6 link-local", "fe80::/64"}};
  fleet.devices[2].described.counts_retries = false;
  fleet.hosts[0].survey.host.cpus = 1;
  EXPECT_THAT(warnings(),
              ElementsAre(AllOf(HasSubstr("link-local"), HasSubstr("n1/d2"), Not(HasSubstr("d0"))),
                          HasSubstr("--subnet 10.9.0.0/24"), HasSubstr("0x8012 at index 1"),
                          HasSubstr("1024 (on n1/d0)"),
                          HasSubstr("no cable and no switch: n1/d0 and n1/d1"), HasSubstr("is off"),
                          HasSubstr("n1 has 1 for 3")));
}

TEST(DeviceTimeouts, TheWaitOutlastsTheSlowerProvider) {
  const PerEnd<const Provider*> providers{&provider_known_as("rxe"), &provider_known_as("mlx5_ib")};
  CaseOptions options;
  // Measured on a ConnectX-6: status 12 after 3.12 s, with a timeout of 14 and 6 retries.
  for (const auto& [timeout, gives_up] : {std::pair{14, 3.12}, {17, 2 * 3.12}, {18, 4 * 3.12}}) {
    options.link.qp_timeout = static_cast<std::uint8_t>(timeout);
    const DeviceTimeouts timeouts = timeouts_for(providers, options.link, options);
    EXPECT_GT((timeouts.stall + timeouts.error_wait).count(), gives_up) << timeout;
    EXPECT_GT(timeouts.stall.count(), gives_up / 6) << "one lost packet is no stall";
  }
  options.error_wait = Seconds{};
  EXPECT_EQ(timeouts_for(providers, options.link, options).error_wait, Seconds{});
}

}  // namespace
}  // namespace pairqual

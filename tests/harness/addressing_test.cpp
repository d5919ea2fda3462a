// Which GIDs a port may use, what two ports agree on, and the parsers of users' and kernels' text.
#include <gmock/gmock.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/ioctl.h>

#include <cstring>

#include "base/errors.hpp"
#include "harness/supervisor/kernel_log.hpp"
#include "harness/transport/inject/injection.hpp"
#include "harness/transport/verbs/gid_choice.hpp"

namespace pairqual {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr const char* from_the_mac = "fe80::1:2ff:fe03:405";

IpAddress ip(const std::string& text) {
  return parse_address(text).value();
}

Interface eth0(std::vector<InterfaceAddress> addresses = {{ip("192.0.2.5"), 120}}) {
  return {.index = 2, .name = "eth0", .mac = {2, 1, 2, 3, 4, 5}, .addresses = std::move(addresses)};
}

GidEntry gid(std::uint32_t index, const std::string& text, GidType type = GidType::roce_v2,
             std::uint32_t interface = 2) {
  return {index, ip(text), type, interface};
}

GidChoice choose(const std::vector<GidEntry>& table, const Interface& interface = eth0(),
                 std::optional<std::uint32_t> wanted = std::nullopt) {
  return choose_gids(table, {&interface, 1}, wanted);
}

std::vector<std::uint32_t> usable_indexes(const GidChoice& choice) {
  std::vector<std::uint32_t> indexes;
  for (const Address& address : choice.usable) indexes.push_back(address.gid_index);
  return indexes;
}

auto rejected(std::uint32_t index, const std::string& reason) {
  return testing::AllOf(testing::Field(&RejectedGid::index, index),
                        testing::Field(&RejectedGid::reason, HasSubstr(reason)));
}

// Three containers have added their addresses, and one that has gone has left a hole.
std::vector<GidEntry> shared_table() {
  return {gid(0, from_the_mac, GidType::roce_v1),
          gid(1, from_the_mac),
          gid(4, "192.0.2.5", GidType::roce_v1),
          gid(5, "192.0.2.5"),
          gid(7, "192.0.2.7", GidType::roce_v2, 31),
          gid(9, "192.0.2.9"),  // that namespace's own interface has our interface's index
          gid(11, "::")};
}

TEST(GidChoice, PrefersOurRoutableV2AddressAndSaysWhyNotTheOthers) {
  const GidChoice choice = choose(shared_table());
  ASSERT_THAT(usable_indexes(choice), ElementsAre(5, 1, 0, 4));
  EXPECT_EQ(choice.usable[0].kind, AddressKind::roce_v2_ipv4);
  EXPECT_EQ(choice.usable[0].subnet, "192.0.2.0/24");
  EXPECT_EQ(choice.usable[0].netdev, "eth0");
  EXPECT_EQ(choice.usable[0].mac, "02:01:02:03:04:05");
  EXPECT_THAT(choice.rejected, ElementsAre(rejected(7, "another network namespace"),
                                           rejected(9, "not belong to this network namespace"),
                                           rejected(11, "zeros")));
}

TEST(GidChoice, OnAnIpv6FabricPrefersTheGlobalAddress) {
  const GidChoice choice =
      choose({gid(0, from_the_mac), gid(1, "169.254.1.1"), gid(6, "2001:db8::5")},
             eth0({{ip("2001:db8::5"), 64}, {ip("169.254.1.1"), 112}}));
  ASSERT_THAT(usable_indexes(choice), ElementsAre(6, 1, 0));
  EXPECT_EQ(choice.usable[0].kind, AddressKind::roce_v2_ipv6);
  EXPECT_EQ(choice.usable[0].subnet, "2001:db8::/64");
}

TEST(GidChoice, AGivenIndexIsTheOnlyChoiceAndMustBeUsable) {
  EXPECT_THAT(usable_indexes(choose(shared_table(), eth0(), 4)), ElementsAre(4));
  for (const auto& [index, reason] : {std::pair{9U, "namespace"}, {2U, "empty"}, {11U, "zeros"}}) {
    const GidChoice choice = choose(shared_table(), eth0(), index);
    EXPECT_THAT(choice.usable, IsEmpty());
    EXPECT_THAT(choice.rejected.at(0), rejected(index, reason));
    const Error error = no_usable_address({.rejected = choice.rejected});
    EXPECT_EQ(error.blame, Error::Blame::environment);
    EXPECT_THAT(error.message, HasSubstr(reason));
  }
}

TEST(GidChoice, RejectsAnIndexThatAnAddressVectorCannotHold) {
  const GidChoice choice = choose({gid(255, from_the_mac), gid(256, "192.0.2.5")});
  EXPECT_THAT(usable_indexes(choice), ElementsAre(255));
  EXPECT_THAT(choice.rejected, ElementsAre(rejected(256, "255")));
}

TEST(GidChoice, InfiniBandNeedsNoInterfaceButAGuid) {
  const std::vector table{gid(0, "fe80::2:c903:1:1", GidType::infiniband, 0),
                          gid(1, "fe80::", GidType::infiniband, 0)};
  const GidChoice choice = choose(table);
  ASSERT_THAT(usable_indexes(choice), ElementsAre(0));
  EXPECT_EQ(choice.usable[0].subnet, "fe80::/64");
  EXPECT_THAT(choice.rejected, IsEmpty());
  EXPECT_THAT(choose(table, eth0(), 1).rejected.at(0), rejected(1, "empty"));
}

TEST(GidChoice, IwarpGoesByItsInterfacesAddresses) {
  const std::vector table{gid(0, "201:203:405::", GidType::iwarp)};
  const GidChoice choice = choose(table, eth0({{ip(from_the_mac), 64}, {ip("192.0.2.5"), 120}}));
  ASSERT_EQ(choice.usable.size(), 1);
  EXPECT_EQ(choice.usable[0].kind, AddressKind::iwarp_ipv4);
  EXPECT_EQ(choice.usable[0].gid, "::ffff:192.0.2.5");
  EXPECT_THAT(choose(table, eth0({})).rejected, ElementsAre(rejected(0, "no IP address")));
}

TEST(GidChoice, IwarpFindsItsInterfaceAndItsVlansAsTheKernelDoes) {
  const std::vector<Interface> interfaces{eth0({}),
                                          {3, "eth1", {2, 1, 2, 3, 4, 6}, {{ip("192.0.2.6"), 120}}},
                                          {4, "eth0.7", eth0().mac, {{ip("198.51.100.7"), 120}}, 2},
                                          {5, "own-mac.8", {2, 8}, {{ip("198.51.100.8"), 120}}, 2},
                                          {6, "bridge", eth0().mac, {{ip("198.51.100.9"), 120}}}};
  const auto choice = [&](const std::string& mac, std::uint32_t named) {
    return choose_gids(std::array{gid(0, mac, GidType::iwarp, named)}, interfaces, {});
  };
  const auto on = [](const char* name) { return testing::Field(&Address::netdev, name); };
  EXPECT_THAT(choice("201:203:405::", 2).usable, ElementsAre(on("eth0.7"), on("own-mac.8")));
  EXPECT_THAT(choice("201:203:405::", 0).usable, ElementsAre(on("eth0.7"), on("bridge")));
  EXPECT_THAT(choice("201:203:406::", 0).usable, ElementsAre(on("eth1")));
  EXPECT_EQ(interface_with_mac_of(ip("201:203:406::"), interfaces), "eth1");
  EXPECT_EQ(interface_with_mac_of(ip("201:203:407::"), interfaces), std::nullopt);
  for (const std::uint32_t named : {0, 31})
    EXPECT_THAT(choice("201:203:407::", named).rejected, ElementsAre(rejected(0, "namespace")));
}

PortOffer offer(const std::vector<std::pair<AddressKind, std::string>>& subnets) {
  PortOffer made{.limits = {.mtu_bytes = 4096}};
  for (const auto& [kind, subnet] : subnets) {
    made.addresses.push_back({.kind = kind, .subnet = subnet});
  }
  return made;
}

TEST(Agreement, TakesTheBestKindThatBothHaveAndWithinItASharedSubnet) {
  using enum AddressKind;
  const auto agreed = agree({offer({{roce_v2_ipv4, "a"}, {roce_v2_ipv6, "b"}, {roce_v2_ipv6, "c"}}),
                             offer({{roce_v2_ipv6, "d"}, {roce_v2_ipv6, "c"}, {roce_v1, "a"}})},
                            {});
  for (const End end : both_ends) {
    EXPECT_EQ(agreed->addresses[end].kind, roce_v2_ipv6);
    EXPECT_EQ(agreed->addresses[end].subnet, "c");
  }
  const Error error = agree({offer({{roce_v2_ipv4, "a"}}), offer({{roce_v1, "a"}})}, {}).error();
  EXPECT_EQ(error.blame, Error::Blame::environment);
  EXPECT_THAT(error.message, HasSubstr("the initiator has RoCE v2 IPv4, the target RoCE v1"));
}

TEST(Agreement, TakesTheLesserOfEachLimitAndHoldsAGivenMtuToIt) {
  PerEnd<PortOffer> offers{offer({{AddressKind::shared_memory, ""}}),
                           offer({{AddressKind::shared_memory, ""}})};
  offers.initiator.limits = {4096, 8_MiB, 16, 100, 30, 1, true, false};
  offers.target.limits = {1024, 1_GiB, 4, 200, 2, 30, false, true};
  offers.target.limits.needs_progress = true;
  const Limits both = agree(offers, {})->limits;
  EXPECT_THAT((std::array<std::uint64_t, 6>{both.mtu_bytes, both.message_bytes, both.read_depth,
                                            both.queue_depth, both.segments, both.read_segments}),
              testing::ElementsAre(1024, 8_MiB, 4, 100, 2, 1));
  EXPECT_FALSE(both.atomics || both.messages);
  EXPECT_TRUE(both.immediates && both.needs_progress);
  EXPECT_EQ(agree(offers, {.mtu_bytes = 512})->limits.mtu_bytes, 512);
  EXPECT_EQ(agree(offers, {.mtu_bytes = 2048}).error().blame, Error::Blame::environment);
}

TEST(KernelLog, KeepsTheFirstLineOfWhatConcernsRdmaOrTheDevice) {
  const std::vector<std::string> subjects{"0000:3b:00.0"};
  EXPECT_EQ(driver_line("3,90,12000345,-;InfiniBand x: dump; cqe\n", subjects),
            "[12.000345] InfiniBand x: dump; cqe");
  EXPECT_EQ(driver_line("4,91,7,-;health compromised\n DEVICE=+pci:0000:3b:00.0\n", subjects),
            "[0.000007] health compromised");
  for (const char* other : {"6,92,8,-;usb 1-1: new device\n", "rdma", "1;rdma", ""}) {
    EXPECT_EQ(driver_line(other, subjects), std::nullopt) << other;
  }
}

TEST(InjectionRule, ReadsKindPhaseEndDevicesAndProbability) {
  using testing::FieldsAre;
  EXPECT_THAT(InjectionRule::parse("stall:5:6"),
              FieldsAre(FieldsAre(InjectionKind::stall, Phase::post, End::initiator), "5", "6", 1));
  EXPECT_THAT(InjectionRule::parse("hang@target@destroy:*:node1/sim2:0.25"),
              FieldsAre(FieldsAre(InjectionKind::hang, Phase::destroy, End::target), "*",
                        "node1/sim2", .25));
}

TEST(InjectionRule, SaysWhatIsWrongWithABadOne) {
  const std::map<std::string, std::string> complaints{
      {"", "KIND:FROM:TO"},         {"stall:5", "KIND:FROM:TO"},
      {"stall::6", "KIND:FROM:TO"}, {"melt:5:6", "completion-error"},
      {":5:6", "fault kind"},       {"stall@destroy:5:6", "post"},
      {"stall:5:6:2", "from 0 to"}, {"stall:5:6:nan", "from 0 to"},
      {"stall:5:6:", "from 0 to"},  {"stall:5:6:0.5x", "from 0 to"}};
  for (const auto& bad : complaints) {
    EXPECT_THAT([&] { InjectionRule::parse(bad.first); },
                testing::ThrowsMessage<InputError>(HasSubstr(bad.second)))
        << bad.first;
  }
}

// Exits with the number of the first step that fails.
[[noreturn]] void change_addresses_in_own_namespace() {
  if (unshare(CLONE_NEWNET) != 0 && unshare(CLONE_NEWUSER | CLONE_NEWNET) != 0) _exit(1);
  const FileDescriptor socket{::socket(AF_INET, SOCK_DGRAM, 0)};
  WatchedInterfaces interfaces;
  if (!interfaces.current().front().addresses.empty()) _exit(2);
  for (const char* const text : {"127.0.0.5", "127.0.0.6"}) {
    sockaddr_in address{.sin_family = AF_INET};
    std::memcpy(&address.sin_addr, &ip(text)[12], sizeof address.sin_addr);
    ifreq request{};
    std::memcpy(request.ifr_name, "lo", 2);
    std::memcpy(&request.ifr_addr, &address, sizeof address);
    if (ioctl(socket.get(), SIOCSIFADDR, &request) != 0) _exit(3);
    for (int asked = 0; asked < 2; ++asked) {
      const std::vector<InterfaceAddress>& held = interfaces.current().front().addresses;
      if (held.size() != 1 || held.front().address != ip(text)) _exit(4);
    }
  }
  _exit(0);
}

TEST(WatchedInterfaces, ShowEachChangeOfAnAddressAtOnce) {
  EXPECT_EXIT(change_addresses_in_own_namespace(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace pairqual

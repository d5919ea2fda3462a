#include <gmock/gmock.h>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "harness/doctor/checks.hpp"

namespace pairqual::doctor {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

// Two similar cards in one subnet, set up as they should be.
HostFacts healthy_host(const std::string& name) {
  HostFacts host{.inventory = {.name = name,
                               .kernel = "6.1.0-18",
                               .versions = {{"cann_hcomm", "9.2.0 (build 1009)"}},
                               .packages = {{"rdma-core", "44.0-2"}}},
                 .health = HostHealth{}};
  const std::string stem = name + "/mlx5_";
  for (const std::string number : {"0", "1"}) {
    host.inventory.devices.push_back({.name = stem + number,
                                      .firmware = "28.39.1002",
                                      .board = "MT_838",
                                      .driver = "mlx5_core",
                                      .driver_version = "24.10",
                                      .link_layer = "Ethernet",
                                      .port_state = "ACTIVE",
                                      .rate_gbps = 200,
                                      .pcie = PcieLink{32, 16, 32, 16},
                                      .mtu_bytes = 4096,
                                      .netdev = "eth" + number,
                                      .gid = "::ffff:192.0.2.1" + number,
                                      .gid_index = 3,
                                      .gid_type = "RoCE v2 IPv4",
                                      .subnet = "192.0.2.0/24"});
    host.health->interfaces.push_back(
        {.name = "eth" + number, .subnets = {"192.0.2.0/24"}, .arp_ignore = 1, .accept_local = 1});
  }
  return host;
}

class Doctor : public testing::Test {
 protected:
  DeviceInventory& device(std::size_t host, std::size_t index) {
    return hosts[host].inventory.devices[index];
  }
  std::vector<Ipv4Interface>& interfaces() { return hosts[0].health->interfaces; }

  // Each finding as "severity check subjects".
  std::vector<std::string> outline(const Complaints& complaints) {
    found = merged(complaints);
    std::vector<std::string> lines;
    for (const Complaint& complaint : found) {
      EXPECT_FALSE(complaint.remedy.empty()) << complaint.summary;
      const std::vector<std::string> words{std::string{name_of(complaint.severity)},
                                           std::string{name_of(complaint.check)},
                                           join(complaint.subjects, ",")};
      lines.push_back(join(words, " "));
    }
    return lines;
  }
  std::vector<std::string> examine() { return outline(check_all(hosts, {4_MiB, 512_MiB})); }
  void for_each_device(const std::function<void(DeviceInventory&)>& change) {
    for (HostFacts& host : hosts) std::ranges::for_each(host.inventory.devices, change);
  }
  // Puts a/mlx5_0 and a GPU behind one PCIe switch. Gives the card's way there.
  PciPath& share_a_switch_with_a_gpu() {
    device(0, 0).pci_address = "0000:19:00.0";
    device(0, 0).nearest_gpu = "0000:18:00.0";
    auto& paths = hosts[0].health->pci_paths;
    const PciBridge root_port{"0000:15:01.0", true};
    const PciBridge uplink{"0000:16:00.0", false};
    paths["0000:18:00.0"] = {{root_port, uplink, {"0000:17:00.0", false}}, 32, "identity"};
    return paths["0000:19:00.0"] = {{root_port, uplink, {"0000:17:01.0", false}}, 32, "identity"};
  }
  std::string settings() { return settings_text(hosts[0], 200); }
  std::vector<std::string> expect(const std::string& rows) {
    Complaints complaints;
    compared = check_approvals(hosts, parse_approvals("component,version,host,board\n" + rows),
                               complaints);
    return outline(complaints);
  }

  std::vector<HostFacts> hosts{healthy_host("a"), healthy_host("b"), healthy_host("c")};
  Complaints found;
  std::uint64_t compared = 0;
};

TEST_F(Doctor, AHealthyFleetHasNoFinding) {
  EXPECT_THAT(examine(), ElementsAre());
}

TEST_F(Doctor, APortThatIsDownIsNamedOnceAndNotForItsMtuOrRate) {
  device(1, 0).port_state = "DOWN";
  device(1, 0).mtu_bytes = 256;
  device(1, 0).rate_gbps = 40;
  device(2, 1).port_state = "INIT";
  device(2, 1).link_layer = "InfiniBand";
  ASSERT_THAT(examine(), ElementsAre("problem port b/mlx5_0", "problem port c/mlx5_1"));
  EXPECT_THAT(found[0].remedy, HasSubstr("cable"));
  EXPECT_THAT(found[1].remedy, HasSubstr("subnet manager"));
}

TEST_F(Doctor, WhatCouldNotBeLookedAtIsNeverHealthy) {
  device(0, 0) = {.name = "a/mlx5_0"};
  hosts[0].device_errors = {{"a/mlx5_0", {.message = "hung in open_device"}},
                            {"a/mlx5_1", environment_error("no usable GID", "add an address")}};
  hosts[0].health->counters["mlx5_1"].unread = "ended at its deadline";
  hosts[1].health.reset();
  hosts[1].why_no_health = "raise ulimit -n";
  hosts[2] = {.inventory = {.name = "c"}, .why_no_device = "load it", .health = HostHealth{}};
  EXPECT_THAT(examine(),
              ElementsAre("problem port a/mlx5_0", "problem port c", "problem gid a/mlx5_1",
                          "problem counters a/mlx5_1", "problem counters b"));
  EXPECT_EQ(found.back().remedy, "raise ulimit -n");
}

TEST_F(Doctor, ANarrowPcieLinkIsAProblemOnlyIfItLimitsThePort) {
  device(0, 0).pcie->speed_gts = 16;
  device(0, 1).pcie->width = 4;
  ASSERT_THAT(examine(), ElementsAre("problem pcie a/mlx5_1", "warning pcie a/mlx5_0"));
  EXPECT_THAT(found[0].summary, HasSubstr("x16 and 32 GT/s: 126 Gb/s for a port of 200 Gb/s"));
}

TEST_F(Doctor, MemlockIsJudgedByWhatEachLevelNeeds) {
  hosts[0].health->memlock_bytes = 64_KiB;
  hosts[1].health->memlock_bytes = 8_MiB;
  hosts[2].health->memlock_bytes = 1_GiB;
  ASSERT_THAT(examine(), ElementsAre("problem memlock a", "warning memlock b"));
  EXPECT_THAT(found[0].summary, HasSubstr("is 64 KiB, and --level quick needs more than 4 MiB"));
}

TEST_F(Doctor, StockArpSettingsMatterOnlyWithinOneSubnetAndVrf) {
  for (Ipv4Interface& interface : interfaces()) interface.arp_ignore = interface.accept_local = 0;
  ASSERT_THAT(examine(), ElementsAre("problem arp a", "warning arp a"));
  EXPECT_THAT(found[0].summary, HasSubstr("192.0.2.0/24, and eth0, eth1 will answer"));
  interfaces()[1].vrf = "blue";
  EXPECT_THAT(examine(), ElementsAre());
  interfaces()[1].vrf = "";
  interfaces()[1].subnets = {device(0, 1).subnet = "198.51.100.0/24"};
  EXPECT_THAT(examine(), ElementsAre());
}

TEST_F(Doctor, ArpFilterIsSafeAndStrictReversePathsStopPairsWithinAHost) {
  interfaces()[0] = {
      .name = "eth0", .subnets = {"192.0.2.0/24"}, .arp_filter = 1, .accept_local = 1};
  interfaces()[0].rp_filter = 2;
  EXPECT_THAT(examine(), ElementsAre());
  interfaces()[0].rp_filter = 1;
  EXPECT_THAT(examine(), ElementsAre("warning arp a"));
}

TEST_F(Doctor, AnOrdinaryCardInAPortsSubnetMustNotAnswerForIt) {
  hosts[0].inventory.devices.pop_back();
  interfaces()[0].arp_ignore = interfaces()[0].accept_local = 0;
  EXPECT_THAT(examine(), ElementsAre());
  interfaces()[1].arp_ignore = 0;
  EXPECT_THAT(examine(), ElementsAre("problem arp a"));
}

TEST_F(Doctor, OnlyErrorCountersThatAreNotZeroAreNamed) {
  hosts[0].health->counters["mlx5_0"].values = {{"port_xmit_data", 9}, {"packet_seq_err", 2}};
  hosts[0].health->counters["mlx5_1"].values = {{"symbol_error", 65535}, {"link_downed", 0}};
  ASSERT_THAT(examine(), ElementsAre("warning counters a/mlx5_1"));
  EXPECT_EQ(found[0].summary, "error counters are not zero: symbol_error 65535");
}

TEST_F(Doctor, FailedRequestsAreShownButAreNoFaultOfTheLink) {
  hosts[0].health->counters["mlx5_0"].values = {
      {"req_cqe_error", 4}, {"req_remote_access_errors", 2}, {"packet_seq_err", 0}};
  hosts[0].health->counters["mlx5_1"].values = {{"port_xmit_data", 9}};
  EXPECT_THAT(examine(), ElementsAre());
  EXPECT_THAT(settings(), HasSubstr("mlx5_0: req_cqe_error 4, req_remote_access_errors 2; any"));
  EXPECT_THAT(settings(), HasSubstr("rule off    mlx5_1: retransmissions are not judged"));
}

TEST_F(Doctor, CardsWithNoBoardAreAlikeByTheirPciId) {
  for_each_device([](DeviceInventory& port) {
    port.board = unknown_fact;
    port.pci_id = "14e4:1760";
  });
  device(2, 1).pci_id = "14e4:1750";
  device(2, 1).firmware = "older";
  device(2, 1).rate_gbps = device(1, 0).rate_gbps = 100;
  EXPECT_THAT(examine(), ElementsAre("warning rate b/mlx5_0"));
}

TEST_F(Doctor, OneFabricIsNotHeldToTheSettingsOfAnother) {
  for_each_device([](DeviceInventory& port) { port.fabric = "compute"; });
  device(0, 1).fabric = "storage";
  device(0, 1).rate_gbps = 100;
  device(0, 1).mtu_bytes = 1024;
  hosts[0].inventory.left_out = {{"a/smi0", "it only manages the subnet"}};
  EXPECT_THAT(examine(), ElementsAre());
  EXPECT_EQ(settings(),
            "  left out    smi0: it only manages the subnet\n"
            "  fabric      mlx5_0: compute\n"
            "              mlx5_1: storage\n");
}

TEST_F(Doctor, ABondMemberThatIsDownOrSlowIsTheOnlyFinding) {
  for_each_device([](DeviceInventory& port) {
    port.bond_members = {{"p0", true, 100}, {"p1", true, 100}};
  });
  EXPECT_THAT(examine(), ElementsAre());
  device(0, 0).bond_members[1] = {"p1", false, {}};
  device(0, 0).rate_gbps = 100;
  device(1, 0).bond_members[0].rate_gbps = 25;
  device(1, 0).rate_gbps = 125;
  ASSERT_THAT(examine(), ElementsAre("problem bond a/mlx5_0", "problem bond b/mlx5_0"));
  EXPECT_EQ(found[0].summary, "its bond member p1 is down");
  EXPECT_THAT(settings(), HasSubstr("mlx5_0: p0 100 Gb/s, p1 down\n"));
}

TEST_F(Doctor, ASlowerLinkAboveTheCardIsAFindingOnlyIfItTrainedLow) {
  device(0, 0).rate_gbps = 800;
  device(0, 0).board = "MT_800";
  device(0, 0).pcie = PcieLink{64, 16, 64, 16};
  device(0, 0).pcie_upstream = UpstreamLink{"0000:01:00.0", {32, 16, 32, 16}};
  EXPECT_THAT(examine(), ElementsAre());
  EXPECT_THAT(settings(), HasSubstr("the link at 0000:01:00.0 (x16 and 32 GT/s) allows 504 Gb/s"));
  device(0, 0).pcie_upstream->link.width = 8;
  ASSERT_THAT(examine(), ElementsAre("problem pcie a/mlx5_0"));
  EXPECT_THAT(found[0].summary, HasSubstr("above it at 0000:01:00.0 runs at x8"));
}

TEST_F(Doctor, ACardThatIsNewerThanItsSlotIsNamedOnlyIfItsLikeHaveBetterSlots) {
  share_a_switch_with_a_gpu();
  device(0, 0).pcie->max_speed_gts = 64;
  EXPECT_THAT(examine(), ElementsAre());
  share_a_switch_with_a_gpu().slot_speed_gts = device(0, 0).pcie->speed_gts = 8;
  EXPECT_THAT(examine(), ElementsAre("problem pcie a/mlx5_0"));
}

TEST_F(Doctor, AcsAndTheIommuMatterOnlyBetweenACardAndAGpuOnOneSwitch) {
  PciPath& card = share_a_switch_with_a_gpu();
  EXPECT_THAT(examine(), ElementsAre());
  card.bridges.back().acs_redirects = true;
  card.iommu = "DMA-FQ";
  ASSERT_THAT(examine(), ElementsAre("warning acs a/mlx5_0", "warning iommu a/mlx5_0"));
  EXPECT_THAT(found[0].summary, HasSubstr("ACS on 0000:17:01.0 sends"));
  card.bridges.front().address = "0000:40:01.0";
  EXPECT_THAT(examine(), ElementsAre());
  for (PciBridge& bridge : card.bridges) bridge.acs_redirects.reset();
  EXPECT_THAT(settings(), HasSubstr("ACS         mlx5_0: not readable"));
}

TEST_F(Doctor, EitherWayToGpuMemoryIsEnough) {
  for (const PeerMemory& support : {PeerMemory{{"nv_mem"}, false}, {{}, true}, {{}, {}}}) {
    hosts[0].health->peer_memory = support;
    EXPECT_THAT(examine(), ElementsAre());
  }
  hosts[0].health->peer_memory = PeerMemory{{}, false};
  EXPECT_THAT(examine(), ElementsAre("warning peer_memory a"));
}

TEST_F(Doctor, OnlyADifferenceInPfcOrEcnIsAFinding) {
  for (HostFacts& host : hosts) host.health->flow_control["eth0"] = {{"eth0", 0x08, 0xff, 0xff}};
  hosts[0].health->flow_control["eth1"] = {{"eth1"}};
  EXPECT_THAT(examine(), ElementsAre());
  EXPECT_THAT(settings(), HasSubstr("PFC         mlx5_0: on for priority 3\n"));
  hosts[1].health->flow_control["eth0"] = {{"eth0", 0, 0xff, 0x28}};
  ASSERT_THAT(examine(), ElementsAre("warning pfc b/mlx5_0", "warning ecn b/mlx5_0"));
  EXPECT_THAT(found[1].summary, HasSubstr("on for priorities 3,5 as a sender"));
}

TEST_F(Doctor, PortsNeedAPartitionInCommonWithAFullMember) {
  for_each_device([](DeviceInventory& port) {
    port.link_layer = "InfiniBand";
    port.pkeys = {{0, 0x7fff}, {1, 0x8012}};
  });
  EXPECT_THAT(examine(), ElementsAre());
  EXPECT_THAT(settings(), HasSubstr("0x7fff (limited) at index 0, 0x8012 (full) at index 1"));
  device(1, 0).pkeys.pop_back();
  EXPECT_THAT(examine(), ElementsAre("problem pkey b/mlx5_0"));
  device(1, 0).pkeys = {{0, 0x8012}};
  EXPECT_THAT(examine(), ElementsAre());
  device(1, 0).pkeys = device(1, 1).pkeys = {{0, 0x0012}};
  EXPECT_THAT(examine(), ElementsAre("warning pkey b/mlx5_0,b/mlx5_1"));
}

TEST_F(Doctor, ADriverRowMayGiveTheVersionOfEitherModule) {
  hosts.resize(1);
  for_each_device([](DeviceInventory& port) {
    port.driver = "irdma";
    port.parent_driver = "ice";
  });
  // The module declares no version, so it has the kernel's.
  EXPECT_THAT(expect("driver,6.1.*\n"), ElementsAre());
  hosts[0].health->parent_driver_versions["ice"] = "1.14.9";
  EXPECT_THAT(expect("driver,1.14.9\n"), ElementsAre());
  EXPECT_THAT(expect("driver,24.10\n"), ElementsAre());
  EXPECT_THAT(expect("driver,6.1.*\n"), ElementsAre("problem expect a/mlx5_0,a/mlx5_1"));
}

TEST_F(Doctor, AnotherVersionOfTheParentDriverIsSkew) {
  for_each_device([](DeviceInventory& port) { port.parent_driver = "ice"; });
  hosts[1].health->parent_driver_versions["ice"] = "1.14.9";
  ASSERT_THAT(examine(), ElementsAre("warning skew b/mlx5_0,b/mlx5_1"));
  EXPECT_THAT(found[0].summary, HasSubstr("24.10 with ice 1.14.9"));
}

TEST_F(Doctor, TheOddOneOutIsNamed) {
  device(0, 0).gid_type = "RoCE v2 IPv6 link-local";
  device(0, 1).mtu_bytes = 1024;
  device(1, 0).rate_gbps = 100;
  device(1, 1).firmware = "28.36.1010";
  device(2, 0).driver_version = device(2, 1).driver_version = "23.07";
  hosts[2].inventory.versions["cann_hcomm"] = "9.2.0 (build 1015)";
  ASSERT_THAT(examine(),
              ElementsAre("warning gid a/mlx5_0", "warning gid a/mlx5_0", "warning mtu a/mlx5_1",
                          "warning rate b/mlx5_0", "warning skew c", "warning skew b/mlx5_1",
                          "warning skew c/mlx5_0,c/mlx5_1"));
  EXPECT_EQ(found[5].summary, "firmware is 28.36.1010, but 28.39.1002 on 5 other MT_838 ports");
}

TEST_F(Doctor, OnlyLikeIsComparedWithLikeAndATieNamesBoth) {
  device(2, 0).board = "MT_223";
  device(2, 0).firmware = "20.31.1014";
  device(2, 0).rate_gbps = 100;
  device(2, 1).firmware = unknown_fact;
  EXPECT_THAT(examine(), ElementsAre());
  hosts.pop_back();
  hosts[1].inventory.kernel = "6.12.1";
  EXPECT_THAT(examine(), ElementsAre("warning skew a", "warning skew b"));
}

TEST_F(Doctor, AnyFittingRowApprovesAVersion) {
  EXPECT_THAT(expect("Kernel,6.12.*\nkernel,6.1.*\nCANN hcomm,9.2.0\npackage rdma-core,44.0-2\n"
                     "firmware,28.39.1002,,MT_838\nfirmware,20.*,,MT_223\n# driver,1\n"),
              ElementsAre());
  EXPECT_EQ(compared, 15U);
}

TEST_F(Doctor, AVersionThatIsOtherUnknownOrAbsentIsNotApproved) {
  device(0, 1).firmware = unknown_fact;
  ASSERT_THAT(expect("cann_hcomm,9.2.0 (build 1015),b\nfirmware,*\nkernle,*\nkernel,6.1,c\n"),
              ElementsAre("problem expect a/mlx5_1", "problem expect a,b,c", "problem expect b",
                          "problem expect c"));
  EXPECT_EQ(found[1].summary, "kernle is not found; approved: *");
  EXPECT_EQ(found[2].summary, "cann_hcomm is 9.2.0 (build 1009); approved: 9.2.0 (build 1015)");
}

TEST_F(Doctor, AListThatFitsNothingDoesNotPass) {
  EXPECT_THAT(expect("kernel,6.1.*,node*\n"), ElementsAre("problem expect a,b,c"));
  device(0, 0).board = "MT_223";
  EXPECT_THAT(expect("firmware,28.*,,MT_838\n"), ElementsAre("warning expect a/mlx5_0"));
}

TEST_F(Doctor, ARowApprovesOnlyWhatItClearlyNames) {
  const auto problems = [&](const std::string& table) {
    Complaints complaints;
    check_approvals(std::span{hosts}.first(1), parse_approvals(table), complaints);
    return join(outline(complaints), "; ");
  };
  const std::string old_kernel = "problem expect a";
  const std::string old_firmware = "problem expect a/mlx5_0,a/mlx5_1";
  for (const auto& [table, expected] :
       NamedTexts{{"host,name,version\n*,kernel,5\n# a,kernel,*\n\"^b,a\",kernel,*", old_kernel},
                  {"name,version,device\nfirmware,1\nfirmware,*,not mlx5_0", old_firmware},
                  {"name,version,approved\nkernel,5,yes\nkernel,*,", old_kernel},
                  {"name,version,approved\nkernel,*,yes", ""},
                  {"name,version,server\ncann_hcomm,*\nkernel,5,R760", old_kernel},
                  {"name,version,server\nkernel,6.1.*,a\nkernel,5,b", ""},
                  {"name,version,adapter\nkernel,*\nfirmware,1,ConnectX 0", old_firmware},
                  {"name,version,adapter\nfirmware,28.*,mlx5_[0-1]", ""}}) {
    EXPECT_EQ(problems(table), expected) << table;
  }
  EXPECT_THAT([] { parse_approvals("host,name,version\na,kernel,5\n,kernel,6"); },
              ThrowsMessage<InputError>(HasSubstr("3: no host")));
}

TEST(Approvals, ABadListIsRefusedWithItsLine) {
  for (const auto& example : std::map<std::string, std::string>{
           {"", "no row"},
           {"kernel,\n", "2: no version"},
           {"os,*\n,6.1\n", "3: no component"},
           {"kernel,>=6.1\n", "2: '>=6.1' is a comparison"},
           {"kernel,6.1,MT_838\n", "2: 'kernel' belongs to a host"}}) {
    EXPECT_THAT([&] { parse_approvals("component,version,board\n" + example.first); },
                ThrowsMessage<InputError>(HasSubstr(example.second)));
  }
}

TEST_F(Doctor, TheTextSaysWhyAGidWasChosenAndCannotDriveATerminal) {
  device(0, 0).rejected_gids = {{4, "::1", "it is foreign"}, {5, "::2", "it is foreign"}};
  device(0, 1).rejected_gids = {{0, "::1", "--gid-index selects another entry"}};
  hosts[0].gid_named = {device(0, 1).name};
  hosts[0].inventory.versions["cann_hcomm"] = "\33[2J";
  examine();
  const std::string text = examination_text({.findings = found, .hosts = hosts}, 200);
  EXPECT_THAT(text,
              HasSubstr("RoCE v2 IPv4, the best kind that can be used; not 4, 5: it is foreign\n"));
  EXPECT_THAT(text, HasSubstr("RoCE v2 IPv4, named by --gid-index\n"));
  EXPECT_THAT(text, HasSubstr("0 problems and 1 warning on 6 ports of 3 hosts"));
  EXPECT_EQ(text.find('\33'), std::string::npos);
}

}  // namespace
}  // namespace pairqual::doctor

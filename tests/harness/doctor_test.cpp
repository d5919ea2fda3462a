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
  hosts[2] = {.inventory = {.name = "c"}, .why_no_device = "load it", .health = HostHealth{}};
  EXPECT_THAT(examine(),
              ElementsAre("problem port a/mlx5_0", "problem port c", "problem gid a/mlx5_1",
                          "problem counters a/mlx5_1", "problem counters b"));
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

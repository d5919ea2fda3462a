// What the inventory and the attempts of real hardware add to a diagnosis.
#include <gmock/gmock.h>

#include "base/random.hpp"
#include "matrix/findings/wrong_neighbour.hpp"
#include "matrix/history/review.hpp"
#include "tests/matrix/model_faults.hpp"

namespace pairqual {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// Cards of one model at 400 Gb/s. A bandwidth case reaches 95% of `gbps` at its slower end.
struct GpuHost : ModelFabric {
  explicit GpuHost(std::vector<std::string> cases, DeviceIndex devices = 8)
      : ModelFabric{devices, std::move(cases)}, gbps(devices, 400) {
    run.record.command = {"pairqual", "run", "--out", "runs/one"};
    run.record.inventories[0].hosts[0].name = "h0";
    change_all([](DeviceInventory& port) {
      port.board = "MT_0000000838";
      port.driver = "mlx5_ib";
      port.link_layer = "Ethernet";
      port.rate_gbps = 400;
      port.mtu_bytes = 4096;
      port.pcie = PcieLink{32, 16, 32, 16};
      port.gid_type = "RoCE v2 IPv4";
      port.gid_index = 3;
    });
    behaviours.emplace_back([this](Pair pair, Attempt& made) {
      if (made.case_name.starts_with("bw."))
        made.gbps = 0.95 * std::min(gbps[pair.initiator], gbps[pair.target]);
    });
  }

  void change_all(const std::function<void(DeviceInventory&)>& change) {
    std::ranges::for_each(run.record.inventories[0].hosts[0].devices, change);
  }
  void make_bonds() {
    change_all([](DeviceInventory& port) {
      port.bond_members = {{"eth0", true, 200}, {"eth1", true, 200}};
    });
  }
  // All of the one finding.
  std::string only(const std::string& wanted) {
    const Summary result = run_all();
    EXPECT_THAT(briefs(result.findings), ElementsAre(wanted));
    return result.findings.empty() ? "" : text_of(result.findings[0]);
  }

  std::vector<double> gbps;
};

TEST(WeakPorts, EachIsOneFindingWithOrWithoutABandwidthCase) {
  const std::map<std::string, std::function<void(GpuHost&)>> faults{
      {"its link trained at 200 Gb/s", [](GpuHost& host) { host.facts(2).rate_gbps = 200; }},
      {"usually has 400 Gb/s",
       [](GpuHost& host) {
         host.change_all([](DeviceInventory& port) {
           port.board = unknown_fact;
           port.pci_id = "14e4:1760";
         });
         host.facts(2).rate_gbps = 200;
       }},
      {"its PCIe link runs at x8", [](GpuHost& host) { host.facts(2).pcie->width = 8; }},
      {"above it at 0000:17:00.0 runs at x8",
       [](GpuHost& host) {
         host.facts(2).pcie_upstream = {"0000:17:00.0", {32, 8, 32, 16}};
       }},
      {"bond member eth1 is down", [](GpuHost& host) {
         host.make_bonds();
         host.facts(2).bond_members[1] = {"eth1"};
         host.facts(2).rate_gbps = 200;
       }}};
  for (const auto& [words, plant] : faults) {
    for (const std::string name : {"put.1k", "bw.put"}) {
      GpuHost host{{name}};
      plant(host);
      host.gbps[2] = 200;
      const std::string text = host.only("device 2");
      EXPECT_THAT(text, AllOf(HasSubstr("degraded"), HasSubstr(words)));
      EXPECT_EQ(text.find("190 Gb/s at best") != std::string::npos, name == "bw.put") << text;
      EXPECT_EQ(host.summary().verdict, Verdict::pass);
      host.run.record.strict = true;
      EXPECT_EQ(host.summary().verdict, Verdict::fail) << words;
    }
  }
}

TEST(WeakPorts, TwoAreTwoFindingsAndHideNoSlowPathElsewhere) {
  GpuHost host{{"bw.put"}};
  for (const DeviceIndex device : {1, 2}) host.facts(device).rate_gbps = host.gbps[device] = 200;
  host.behaviours.emplace_back([](Pair pair, Attempt& made) {
    if (pair == Pair{5, 6}) made.gbps = 50;
  });
  EXPECT_THAT(found(host), ElementsAre("device 1", "device 2", "path 5 6"));
}

TEST(WeakPorts, OnlyALaterInventoryClearsOne) {
  for (const double later_rate : {200, 400}) {
    HistorySelection selection;
    for (const double rate : {200.0, later_rate}) {
      GpuHost host{{"put.1k"}, 4};
      host.run.record.id = std::to_string(selection.runs.size());
      host.run.record.strict = true;
      host.facts(2).rate_gbps = rate;
      host.run_plan();
      selection.runs.push_back(host.run);
    }
    const Summary summary = review_history(selection, {});
    ASSERT_THAT(briefs(summary.findings), ElementsAre("device 2"));
    EXPECT_EQ(summary.findings[0].excuse, later_rate == 400 ? "passing again" : "");
    EXPECT_EQ(summary.verdict, later_rate == 400 ? Verdict::pass : Verdict::fail);
  }
}

TEST(Ceilings, ACardFasterThanItsWayToTheRootIsHealthy) {
  for (const double reached : {480, 240}) {
    GpuHost host{{"bw.put"}};
    host.change_all([](DeviceInventory& port) {
      port.rate_gbps = 800;
      port.pcie = PcieLink{64, 16, 64, 16};
      port.pcie_upstream = {"0000:17:00.0", {32, 16, 32, 16}};
    });
    host.gbps.assign(8, reached);
    if (reached == 480) {
      EXPECT_THAT(found(host), IsEmpty());
    } else {
      EXPECT_THAT(host.only("fabric"), HasSubstr("504 Gb/s that the PCIe link above"));
    }
  }
}

TEST(Ceilings, AFifthOfQdrIsCoding) {
  GpuHost host{{"bw.put"}};
  host.change_all([](DeviceInventory& port) {
    port.link_layer = "InfiniBand";
    port.link_mode = "4X QDR";
    port.rate_gbps = 40;
  });
  host.gbps.assign(8, 27);
  EXPECT_THAT(found(host), IsEmpty());
}

TEST(Ceilings, FewQueuePairsMayCollideOnABondAndManyMayNot) {
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    GpuHost host{{"bw.put"}};
    host.make_bonds();
    host.run.record.reproduce_flags = {"--bw-qps", "2"};
    Random random{seed};
    host.behaviours.emplace_back(
        [&](Pair, Attempt& made) { made.gbps = random.chance(0.75) ? 195 : 390; });
    EXPECT_THAT(found(host), IsEmpty()) << seed;
    EXPECT_THAT(host.asked, IsEmpty());
  }
  GpuHost host{{"bw.put"}};
  host.make_bonds();
  host.gbps[2] = 200;
  EXPECT_THAT(found(host), ElementsAre("device 2"));
}

TEST(Lanes, OneThatIsAHundredTimesTooSlowShows) {
  // Queues of 64 KiB, which share one lane of 4 Gb/s or others of 400.
  for (const int slow_queues : {0, 3, 18}) {
    GpuHost host{{"put.many-qps"}, 4};
    host.behaviours.emplace_back([=](Pair pair, Attempt& made) {
      const int slow = pair == Pair{0, 1} ? slow_queues : 0;
      for (int queue = 1; queue <= 32; ++queue)
        made.extras.edit().queues.push_back(
            {.seconds = Seconds{queue <= slow ? slow * 131e-6 : queue * 2e-6}});
      // The worker is interrupted once.
      if (!made.alone && pair == Pair{2, 3})
        made.extras.edit().queues.edit()[9].seconds = Seconds{0.004};
    });
    EXPECT_EQ(found(host),
              slow_queues == 0 ? std::vector<std::string>{} : std::vector<std::string>{"path 0 1"});
  }
}

TEST(LinksDown, OneFailureSaysWhichLinkAndWhen) {
  for (const std::string member : {"", "eth1"}) {
    for (const Pair struck : {Pair{1, 2}, Pair{2, 2}}) {
      GpuHost host{{"put.1k"}, 4};
      host.plan_pairs([](Pair) { return true; });
      host.behaviours.emplace_back([&](Pair pair, Attempt& made) {
        if (pair != struck || made.purpose != Purpose::planned) return;
        made.outcome = Outcome::fail;
        for (const End end : both_ends) {
          if (pair[end] != 2) continue;
          made.extras.edit().link_flaps.push_back(end);
          made.extras.edit().links_down.push_back(
              {end, Timestamp{std::chrono::seconds{61}}, member});
        }
      });
      EXPECT_THAT(host.only("device 2"),
                  HasSubstr((member.empty() ? "as its link" : "its bond member eth1") +
                            std::string{" went down at 1970-01-01 00:01:01 UTC\n"}));
    }
  }
}

TEST(NothingPasses, IsTheFabricWithTheSettingsToTry) {
  for (const bool loopback : {false, true}) {
    for (const bool own_subnets : {false, true}) {
      GpuHost host{{"put.1k"}, 4};
      host.change_all([&](DeviceInventory& port) {
        port.subnet = own_subnets ? port.name : "10.0.0.0/24";
        port.networks = {{3, "RoCE v2 IPv4", port.subnet}, {5, "RoCE v2 IPv4", "10.1.0.0/24"}};
      });
      host.run.record.reproduce_flags = {"--tclass", "4"};
      host.plan_pairs([=](Pair pair) { return loopback || pair.initiator != pair.target; });
      host.fail_when([](Pair pair, const Attempt&) { return pair.initiator != pair.target; });
      EXPECT_THAT(host.only(own_subnets ? "partition 0 1 2 3" : "fabric"),
                  AllOf(HasSubstr("--cases put.1k --tclass 106\n"), HasSubstr("--gid-index 5\n"),
                        HasSubstr("--mtu 256\n"), HasSubstr("P_Key")));
    }
  }
}

TEST(NothingPasses, OnInfiniBandItOffersAnotherKey) {
  GpuHost host{{"put.64k"}, 4};
  host.change_all([](DeviceInventory& port) {
    port.link_layer = "InfiniBand";
    port.pkeys = {{0, 0xffff}, {1, 0x0011}, {2, 0x8012}};
  });
  host.behaviours.emplace_back([](Pair, Attempt& made) { made.pkey = "0xffff"; });
  host.fail_when([](Pair, const Attempt&) { return true; });
  EXPECT_THAT(host.only("fabric"), AllOf(HasSubstr("--pkey-index 2\n"), HasSubstr("--mtu 1024\n"),
                                         Not(HasSubstr("--tclass"))));
}

TEST(Neighbours, AWrongEntryInAnyFailureIsNamed) {
  Evidence evidence;
  evidence.ends.initiator = {.device = "h0/d0",
                             .route = RouteEvidence{.destination = "10.0.0.3",
                                                    .netdev = "e0",
                                                    .neighbour_mac = "02:00:00:00:00:04",
                                                    .neighbour_is_not_the_peer = true}};
  GpuHost host{{"put.1k"}, 4};
  host.break_path({0, 2});
  host.behaviours.emplace_back([&](Pair, Attempt& made) {
    if (made.purpose == Purpose::retest) made.reason = made.reason + wrong_neighbours(evidence);
  });
  EXPECT_THAT(host.only("path 0 2"), HasSubstr("neighbour: on e0 of h0/d0, the neighbour entry for "
                                               "10.0.0.3 holds 02:00:00:00:00:04, which is not"));
}

TEST(OtherNetworks, ALonePortOfAnotherModelIsAPartitionAndADeadSisterIsNot) {
  GpuHost host{{"put.1k"}};
  for (const DeviceIndex device : {6, 7}) host.facts(device).board = "MT_0000000223";
  for (const DeviceIndex device : {2, 6, 7}) break_device(host, device);
  host.allowed = host.plan().pairs;
  const Summary summary = host.run_all();
  ASSERT_THAT(briefs(summary.findings), ElementsAre("device 2", "partition 0 1 3 4 5 6 7"));
  EXPECT_EQ(summary.findings[1].next_command, "pairqual run --devices '^d6,d7'");
  EXPECT_EQ(summary.verdict, Verdict::fail);
}

TEST(OtherNetworks, ALonePortThatFailsInLoopbackIsBroken) {
  GpuHost host{{"put.1k"}};
  host.facts(7).board = "MT_0000000223";
  host.plan_pairs([](Pair) { return true; });
  break_device(host, 7);
  EXPECT_THAT(found(host), ElementsAre("device 7"));
}

TEST(OtherNetworks, GroupsThatCannotMeetFailAndGetTheirCommand) {
  GpuHost host{{"put.1k"}, 6};
  isolate_rails(host, 2);
  EXPECT_THAT(host.only("partition 0 1 2 3 4 5"), HasSubstr("--groups 'd0,d2,d4;d1,d3,d5'"));
  EXPECT_EQ(host.summary().verdict, Verdict::fail);
}

TEST(Addresses, AFallToLinkLocalNamesTheDeviceAndNoPeer) {
  GpuHost host{{"put.1k"}, 4};
  host.behaviours.emplace_back([&](Pair pair, Attempt& made) {
    const bool lost = on(pair, 2) && host.run.attempts.size() > 3;
    made.address_kind = lost ? "RoCE v2 IPv6 link-local" : "RoCE v2 IPv4";
  });
  EXPECT_THAT(host.run_all().notes, ElementsAre(AllOf(HasSubstr("5 attempts fell to link-local"),
                                                      testing::EndsWith("lost on h0/d2"))));
  host.facts(2).gid_type = "RoCE v2 IPv6 link-local";
  EXPECT_THAT(host.summary().notes, IsEmpty());
}

}  // namespace
}  // namespace pairqual

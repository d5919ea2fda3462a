// Whole attempts on the real verbs transport, over a fake of libibverbs.
#include <gmock/gmock.h>
#include <net/if.h>

#include <cerrno>
#include <cstring>

#include "cases/builder.hpp"
#include "harness/backends/backends.hpp"
#include "tests/harness/fake_verbs/fake_verbs.hpp"
#include "tests/harness/support/two_ends.hpp"

namespace pairqual {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// Three queues in two domains.
Case two_domains() {
  CaseBuilder c{"two.domains", Level::by_name, ""};
  c.open({.queues = 2});
  c.open();
  c.verify(c.put({.bytes = 8_KiB, .posting = {.chunk = 4_KiB, .queues = 2}}));
  c.verify(c.get({.bytes = 1_KiB, .domain = 1}));
  return c.build();
}

struct Rig : FakeVerbs {
  Assignment assignment{.seed = 7, .workload = two_domains()};
  PerEnd<PortSpec> specs{{"verbs", "fake0"}, {"verbs", "fake1"}};

  Judged run() {
    Judged judged =
        run_two_ends(assignment, *make_transport(specs.initiator), *make_transport(specs.target));
    EXPECT_THAT(breaches, IsEmpty());
    for (const End end : both_ends) {
      if (!judged.evidence) continue;
      const Cleanup& cleanup = judged.evidence->cleanup[end];
      EXPECT_TRUE(cleanup.finished);
      EXPECT_EQ(cleanup.released, count(end, false));
      EXPECT_EQ(cleanup.leaked, count(end, true));
    }
    return judged;
  }

  void expect_pass() {
    const Judged judged = run();
    EXPECT_EQ(judged.attempt.outcome, Outcome::pass) << judged.attempt.reason;
  }

  const ibv_qp_attr& moved_to(ibv_qp_state state, End end = End::initiator) {
    return devices[end].changes.at(state).attributes;
  }
};

struct Planted {
  End end;
  std::string call;
  int number;

  [[nodiscard]] std::string label() const {
    return call + " " + std::to_string(number) + " at the " + std::string{name_of(end)};
  }
};

// Every use that a healthy attempt makes of these calls.
std::vector<Planted> every_use_of(const std::vector<std::string>& calls) {
  Rig rig;
  rig.expect_pass();
  std::vector<Planted> uses;
  for (const End end : both_ends) {
    EXPECT_THAT(rig.count(end, true), IsEmpty());
    for (const std::string& call : calls) {
      for (int number = 0; number < rig.devices[end].calls[call]; ++number) {
        uses.push_back({end, call, number});
      }
    }
  }
  return uses;
}

TEST(Ownership, EachFailedAcquisitionIsRolledBack) {
  const std::vector<Planted> uses = every_use_of(
      {"ibv_open_device", "ibv_query_device", "ibv_query_port", "ibv_alloc_pd", "mmap",
       "ibv_reg_mr", "ibv_create_cq", "ibv_create_qp", "ibv_modify_qp", "ibv_post_send"});
  EXPECT_EQ(uses.size(), 2 * (3 + 2 * 3 + 3 * 2 + 3 * 3) + 5);
  for (const Planted& use : uses) {
    SCOPED_TRACE(use.label());
    Rig rig;
    rig.devices[use.end].failures[{use.call, use.number}] = EIO;
    const Judged judged = rig.run();
    for (const End end : both_ends) EXPECT_THAT(rig.count(end, true), IsEmpty());
    EXPECT_FALSE(judged.fit[use.end]);
    if (use.call == "mmap") {
      EXPECT_EQ(judged.attempt.outcome, Outcome::error);
      continue;
    }
    const bool connecting = use.call == "ibv_modify_qp";
    EXPECT_EQ(judged.attempt.fault, connecting ? FaultKind::connect : FaultKind::device_error);
    EXPECT_THAT(judged.attempt.reason, HasSubstr(use.call));
    const bool seeks_the_peer = connecting && use.number % 3 == 1;
    EXPECT_EQ(judged.attempt.failed_end, seeks_the_peer ? std::nullopt : std::optional{use.end});
  }
}

// What has to stay when one release is refused: that resource, and all that it may refer to.
const std::map<std::string, Counts> kept_after{
    {"ibv_destroy_qp", {{"qp", 1}, {"cq", 1}, {"mr", 1}, {"pd", 1}, {"memory", 1}}},
    {"ibv_destroy_cq", {{"cq", 1}}},
    {"ibv_dereg_mr", {{"mr", 1}, {"pd", 1}, {"memory", 1}}},
    {"ibv_dealloc_pd", {{"pd", 1}}},
    {"munmap", {{"memory", 1}}}};

std::vector<Planted> every_release() {
  std::vector<Planted> uses = every_use_of(
      {"ibv_destroy_qp", "ibv_destroy_cq", "ibv_dereg_mr", "ibv_dealloc_pd", "munmap"});
  EXPECT_EQ(uses.size(), 2 * (3 * 2 + 2 * 3));
  return uses;
}

TEST(Ownership, EachFailedReleaseKeepsJustWhatItMustAndFailsTheAttempt) {
  for (const Planted& use : every_release()) {
    SCOPED_TRACE(use.label());
    Rig rig;
    rig.devices[use.end].failures[{use.call, use.number}] = EIO;
    const Judged judged = rig.run();
    EXPECT_EQ(rig.count(use.end, true), kept_after.at(use.call));
    EXPECT_THAT(rig.count(other(use.end), true), IsEmpty());
    EXPECT_EQ(judged.attempt.failed_end, use.end);
    ASSERT_EQ(judged.attempt.fault, FaultKind::teardown);
    EXPECT_THAT(judged.attempt.reason, HasSubstr(use.call));
    const std::vector<LeftResource>& left = judged.evidence->cleanup[use.end].left;
    EXPECT_EQ(left.size(), kept_after.at(use.call).size());
    EXPECT_EQ(std::ranges::count(left, "retained", &LeftResource::state), left.size());
    EXPECT_EQ(
        std::ranges::count(left, "its release failed: Input/output error", &LeftResource::reason),
        1);
  }
}

TEST(Ownership, AFailedReleaseAfterAFaultIsOnlyAConsequence) {
  for (const Planted& use : every_release()) {
    SCOPED_TRACE(use.label());
    Rig rig;
    rig.devices.initiator.failures[{"ibv_post_send", 2}] = EINVAL;
    rig.devices[use.end].failures[{use.call, use.number}] = EBUSY;
    const Judged judged = rig.run();
    EXPECT_EQ(rig.count(use.end, true), kept_after.at(use.call));
    ASSERT_EQ(judged.attempt.fault, FaultKind::device_error);
    ASSERT_EQ(judged.evidence->consequences.size(), 1);
    EXPECT_EQ(judged.evidence->consequences[0].kind, FaultKind::teardown);
    EXPECT_EQ(judged.evidence->consequences[0].end, use.end);
  }
}

TEST(Ownership, ARemovedDeviceRefusesEverythingAndNoMemoryIsFreed) {
  Rig rig;
  for (int number = 0; number < 1000; ++number) {
    for (const char* call : {"ibv_poll_cq", "ibv_query_qp", "ibv_destroy_qp"}) {
      rig.devices.initiator.failures[{call, number}] = EIO;
    }
  }
  const Judged judged = rig.run();
  ASSERT_EQ(judged.attempt.fault, FaultKind::device_error);
  EXPECT_THAT(rig.count(End::initiator, false), IsEmpty());
  EXPECT_EQ(judged.evidence->ends.initiator.queues.size(), 3);
  EXPECT_THAT(judged.evidence->ends.initiator.unavailable.at("queue_state"),
              HasSubstr("ibv_query_qp"));
}

TEST(Blame, LimitsAndAddressesAreTheEnvironments) {
  const std::vector<std::tuple<std::string, int, int>> causes{{"ibv_reg_mr", 1, ENOMEM},
                                                              {"ibv_create_cq", 0, ENOMEM},
                                                              {"ibv_open_device", 0, EACCES},
                                                              {"ibv_modify_qp", 1, ENODEV}};
  for (const auto& [call, number, error] : causes) {
    Rig rig;
    rig.devices.target.failures[{call, number}] = error;
    const Attempt attempt = rig.run().attempt;
    EXPECT_EQ(attempt.outcome, Outcome::error) << call;
    EXPECT_NE(attempt.remedy, "") << call;
    EXPECT_THAT(rig.count(End::target, true), IsEmpty());
  }
}

TEST(Blame, APortThatIsDownFailsAtItsOwnEnd) {
  Rig rig;
  rig.devices.target.ports[0].attributes.state = IBV_PORT_DOWN;
  const Attempt attempt = rig.run().attempt;
  EXPECT_EQ(attempt.failed_end, End::target);
  EXPECT_THAT(attempt.reason, HasSubstr("the port is DOWN"));
}

TEST(Blame, ADeviceWithNoReliableConnectionsIsUnsupported) {
  for (const bool says_so_at_once : {true, false}) {
    Rig rig;
    if (says_so_at_once) rig.devices.target.device.transport_type = IBV_TRANSPORT_UNSPECIFIED;
    rig.devices.target.failures[{"ibv_create_qp", 0}] = EOPNOTSUPP;
    const Attempt attempt = rig.run().attempt;
    EXPECT_EQ(attempt.outcome, Outcome::not_applicable);
    EXPECT_THAT(attempt.reason, HasSubstr("unsupported: the device has no RC"));
  }
}

TEST(Connecting, InfiniBandGoesByLidWithNoGlobalHeader) {
  Rig rig;
  rig.assignment.link = {.qp_timeout = 17, .retry_count = 3, .service_level = 5, .pkey_index = 1};
  for (const End end : both_ends) rig.devices[end].ports[0].partition_keys = {0xffff, 0x8001};
  rig.expect_pass();
  EXPECT_EQ(rig.moved_to(IBV_QPS_INIT).pkey_index, 1);
  const ibv_ah_attr& path = rig.moved_to(IBV_QPS_RTR).ah_attr;
  EXPECT_EQ(path.dlid, 21);
  EXPECT_EQ(path.sl, 5);
  EXPECT_EQ(path.is_global, 0);
  EXPECT_EQ(rig.moved_to(IBV_QPS_RTR, End::target).ah_attr.dlid, 11);
  EXPECT_EQ(rig.moved_to(IBV_QPS_RTS).timeout, 17);
  EXPECT_EQ(rig.moved_to(IBV_QPS_RTS).retry_cnt, 3);
  for (const End end : both_ends) {
    EXPECT_EQ(rig.moved_to(IBV_QPS_RTS, end).sq_psn, rig.moved_to(IBV_QPS_RTR, other(end)).rq_psn);
    EXPECT_LT(rig.moved_to(IBV_QPS_RTS, end).sq_psn, 1U << 24U);
    const FakeResource& peer = rig.resources.at(rig.moved_to(IBV_QPS_RTR, end).dest_qp_num);
    EXPECT_TRUE(peer.kind == ResourceKind::qp && peer.device == &rig.devices[other(end)]);
  }
}

TEST(Connecting, EachMoveNamesTheAttributesThatVerbsRequires) {
  Rig rig;
  rig.expect_pass();
  const auto& changes = rig.devices.initiator.changes;
  EXPECT_EQ(changes.at(IBV_QPS_INIT).mask,
            IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
  EXPECT_EQ(changes.at(IBV_QPS_RTR).mask, IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU |
                                              IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                                              IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
  EXPECT_EQ(changes.at(IBV_QPS_RTS).mask, IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC |
                                              IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_TIMEOUT);
}

TEST(Connecting, AnEmptyOrMissingPartitionKeyIsTheEnvironments) {
  for (const std::uint16_t index : {std::uint16_t{1}, std::uint16_t{2}}) {
    Rig rig;
    rig.assignment.link.pkey_index = index;
    for (const End end : both_ends) rig.devices[end].ports[0].partition_keys = {0xffff, 0x8000};
    const Attempt attempt = rig.run().attempt;
    EXPECT_EQ(attempt.outcome, Outcome::error);
    EXPECT_THAT(attempt.reason, HasSubstr("no P_Key"));
  }
}

TEST(Connecting, EachEndUsesItsOwnIndexOfAKeyThatHasAFullMember) {
  Rig rig;
  rig.devices.initiator.ports[0].partition_keys = {0x7fff, 0x0012};
  rig.devices.target.ports[0].partition_keys = {0x7fff, 0, 0x8001, 0x8012};
  EXPECT_EQ(rig.run().attempt.outcome, Outcome::pass);
  EXPECT_EQ(rig.moved_to(IBV_QPS_INIT).pkey_index, 1);
  EXPECT_EQ(rig.moved_to(IBV_QPS_INIT, End::target).pkey_index, 3);
}

TEST(Connecting, TwoLimitedMembersAreTheEnvironments) {
  Rig rig;
  for (const End end : both_ends) rig.devices[end].ports[0].partition_keys = {0x7fff, 0x0012};
  const Attempt attempt = rig.run().attempt;
  EXPECT_EQ(attempt.outcome, Outcome::error);
  EXPECT_THAT(attempt.reason, HasSubstr("no P_Key that has a full member"));
}

TEST(Connecting, ASecondPortThatRequiresAGlobalHeaderGetsOneFromBothEnds) {
  Rig rig;
  rig.specs.target.port = 2;
  rig.devices.target.ports[1].attributes.flags = IBV_QPF_GRH_REQUIRED;
  rig.devices.target.ports[0].attributes.state = IBV_PORT_DOWN;
  rig.expect_pass();
  EXPECT_EQ(rig.moved_to(IBV_QPS_INIT, End::target).port_num, 2);
  const ibv_ah_attr& out = rig.moved_to(IBV_QPS_RTR).ah_attr;
  const ibv_ah_attr& back = rig.moved_to(IBV_QPS_RTR, End::target).ah_attr;
  EXPECT_TRUE(out.is_global == 1 && back.is_global == 1);
  EXPECT_EQ(out.port_num, 1);
  EXPECT_EQ(back.port_num, 2);
  EXPECT_EQ(out.dlid, 22);
  EXPECT_EQ(out.grh.dgid.raw[15], 22);
  EXPECT_EQ(back.grh.dgid.raw[15], 11);
}

TEST(Connecting, RoceCarriesTheTrafficClassAndFindsItsGidInALongTable) {
  Rig rig;
  rig.assignment.link.traffic_class = 106;
  for (const End end : both_ends) {
    FakePort& port = rig.devices[end].ports[0];
    port.attributes.link_layer = IBV_LINK_LAYER_ETHERNET;
    port.attributes.gid_tbl_len = 100;
    // The GID that comes of the loopback interface's MAC, which every network namespace has.
    ibv_gid_entry entry{.gid = {.raw = {0xfe, 0x80, 0, 0, 0, 0, 0, 0, 2, 0, 0, 0xff, 0xfe}},
                        .port_num = 1,
                        .gid_type = IBV_GID_TYPE_ROCE_V2};
    port.gids.clear();
    for (entry.gid_index = 0; entry.gid_index < 100; entry.gid_index += 2) {
      entry.ndev_ifindex = entry.gid_index == 80 ? if_nametoindex("lo") : 0x7fffffff;
      port.gids.push_back(entry);
    }
  }
  rig.expect_pass();
  const ibv_ah_attr& path = rig.moved_to(IBV_QPS_RTR).ah_attr;
  EXPECT_EQ(path.is_global, 1);
  EXPECT_EQ(path.grh.sgid_index, 80);
  EXPECT_EQ(path.grh.traffic_class, 106);
  EXPECT_GT(path.grh.hop_limit, 1);
}

TEST(Connecting, BothEndsUseTheLesserMtuReadDepthAndAccess) {
  Rig rig;
  rig.devices.target.ports[0].attributes.active_mtu = IBV_MTU_1024;
  rig.devices.initiator.attributes.max_qp_init_rd_atom = 4;
  rig.devices.initiator.attributes.atomic_cap = IBV_ATOMIC_HCA;
  rig.expect_pass();
  for (const End end : both_ends) {
    EXPECT_EQ(rig.moved_to(IBV_QPS_RTR, end).path_mtu, IBV_MTU_1024);
    EXPECT_EQ(rig.moved_to(IBV_QPS_RTR, end).max_dest_rd_atomic, 4);
    EXPECT_EQ(rig.moved_to(IBV_QPS_RTS, end).max_rd_atomic, 4);
    EXPECT_EQ(rig.moved_to(IBV_QPS_INIT, end).qp_access_flags,
              IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE);
  }
  EXPECT_EQ(rig.devices.target.region_access,
            IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE);
}

TEST(Limits, ASmallLargestMessageShrinksTheChunksAndIsRecorded) {
  Rig rig;
  rig.assignment.workload = built_in("put.64k");
  rig.devices.target.ports[0].attributes.max_msg_sz = 30000;
  const Attempt attempt = rig.run().attempt;
  EXPECT_EQ(attempt.outcome, Outcome::pass);
  EXPECT_EQ(attempt.request_bytes, 30000);
  EXPECT_EQ(attempt.bytes_verified, 64_KiB);
  EXPECT_THAT(rig.devices.initiator.write_lengths, ElementsAre(30000, 30000, 5536));
}

TEST(Limits, ACaseThatADeviceCannotDoIsNotApplicableAndCreatesNothing) {
  for (const char* name : {"atomic.fetch-add", "put.segments", "put.deep"}) {
    Rig rig;
    rig.devices.target.attributes.max_qp_wr = 512;
    rig.assignment.workload = built_in(name);
    EXPECT_EQ(rig.run().attempt.outcome, Outcome::not_applicable) << name;
    EXPECT_TRUE(rig.resources.empty());
  }
}

}  // namespace
}  // namespace pairqual

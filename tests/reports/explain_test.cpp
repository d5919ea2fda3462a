#include "reports/explain/explain.hpp"

#include <gmock/gmock.h>

#include <set>

#include "base/text.hpp"
#include "reports/explain/story.hpp"
#include "reports/store/run_directory.hpp"
#include "tests/reports/sample_runs.hpp"
#include "tests/reports/temporary_folder.hpp"

namespace pairqual {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;
using testing::ThrowsMessage;
using namespace std::chrono_literals;

const Attempt failed_put{.id = "r1-7",
                         .case_name = "put.1k",
                         .initiator = "node1/mlx5_5",
                         .target = "node1/mlx5_6",
                         .outcome = Outcome::fail,
                         .reason = "1 request posted, 0 completed in 2.0 s"};

Evidence stall(const std::string& opcode, DataLanded landed) {
  Evidence evidence{.attempt = "r1-7",
                    .started = sample_start,
                    .first_fault = {.kind = FaultKind::stall,
                                    .phase = Phase::poll,
                                    .time = sample_start + 2100ms,
                                    .summary = "no progress for 2.0 s"},
                    .data_landed = landed,
                    .expected_bytes = 1024,
                    .queue_field_sources = queue_field_sources()};
  const RequestEvidence request{
      .id = "0x2a", .opcode = opcode, .length_bytes = 1024, .age_seconds = 2s};
  evidence.ends.initiator = {
      .time = sample_start + 2100ms,
      .queues = {{.qpn = 17, .state = "RTS", .posted = 1, .outstanding = {request}}}};
  evidence.ends.target = {.time = sample_start + 2110ms, .queues = {{.qpn = 18, .state = "RTR"}}};
  return evidence;
}

std::string told(const Evidence& evidence) {
  return flowing(story_text(tell_fault(failed_put, evidence), 80));
}

void expect_whole(const Guidance& guidance, std::string_view what) {
  for (const std::string_view text : {guidance.meaning, guidance.rules_out, guidance.next_step}) {
    EXPECT_TRUE(text.size() > 20 && text.ends_with('.')) << what << ": " << text;
    EXPECT_THAT(std::string{text}, Not(HasSubstr("broken"))) << what;
  }
}

template <class Kind>
void expect_a_text_for_each() {
  std::set<std::string_view> meanings;
  for (const std::string_view name : names_of(Kind{})) {
    const Guidance guidance = guidance_for(*find_enum<Kind>(name));
    expect_whole(guidance, name);
    EXPECT_TRUE(meanings.insert(guidance.meaning).second) << name;
  }
}

TEST(Guidance, EachFaultAndMismatchHasItsOwn) {
  expect_a_text_for_each<FaultKind>();
  expect_a_text_for_each<MismatchKind>();
}

TEST(Guidance, EachCompletionStatusHasItsOwn) {
  std::set<std::string_view> meanings{guidance_for_completion(9999).meaning};
  expect_whole(guidance_for_completion(9999), "an unknown status");
  for (std::uint32_t status = 0; completion_status_name(status) != "unknown status"; ++status) {
    expect_whole(guidance_for_completion(status), completion_status_name(status));
    EXPECT_TRUE(meanings.insert(guidance_for_completion(status).meaning).second) << status;
  }
  EXPECT_THAT(std::string{guidance_for_completion(5).meaning}, HasSubstr("flushed"));
  EXPECT_THAT(std::string{guidance_for_completion(10).meaning}, HasSubstr("remote key"));
  EXPECT_THAT(std::string{guidance_for_completion(12).meaning}, HasSubstr("no acknowledgement"));
  EXPECT_THAT(std::string{guidance_for_completion(19).meaning}, HasSubstr("fatal"));
}

TEST(Story, TellsAStallInOrderWithBothEnds) {
  EXPECT_THAT(told(stall("write", DataLanded::none)),
              AllOf(HasSubstr("+0.000 s the attempt started +0.100 s the initiator posted write "
                              "0x2a of 1 KiB +2.100 s FIRST FAULT: stall at the initiator"),
                    HasSubstr("state RTS RTR query posted 1 0 record completed 0 0 record"),
                    HasSubstr("none of the 1 KiB reached"), HasSubstr("never issued"),
                    HasSubstr("does not show that all is well")));
}

TEST(Story, FitsEightyColumnsWithAnyGid) {
  Evidence evidence = stall("write", DataLanded::none);
  const std::string longest = "2001:1db8:1111:2222:3333:4444:5555:6666";
  evidence.ends.initiator.queues[0].connection = {.local_gid = longest};
  evidence.ends.target.queues[0].connection = {.local_gid = "0:0:0:0:0000:ffff:c000:0207"};
  for (const std::string& line : split(story_text(tell_fault(failed_put, evidence), 80), '\n')) {
    EXPECT_LE(line.size(), 80) << line;
  }
  EXPECT_THAT(told(evidence), AllOf(HasSubstr(longest), HasSubstr("::ffff:192.0.2.7")));
}

TEST(Story, RulesOutOnlyWhatTheLandedDataShows) {
  const auto lost_ack = HasSubstr("A lost acknowledgement or completion alone");
  const auto lost_data = HasSubstr("Loss of the data on its way");
  EXPECT_THAT(told(stall("write", DataLanded::none)), AllOf(lost_ack, Not(lost_data)));
  EXPECT_THAT(told(stall("write", DataLanded::all)), AllOf(lost_data, Not(lost_ack)));
  EXPECT_THAT(told(stall("write", DataLanded::unknown)), AllOf(Not(lost_data), Not(lost_ack)));
  EXPECT_THAT(told(stall("read", DataLanded::none)),
              AllOf(Not(lost_ack), HasSubstr("the request or the answer may have been lost")));
}

TEST(Story, DoesNotVouchForAPeerThatWasNotHeardFrom) {
  Evidence evidence = stall("write", DataLanded::unknown);
  EXPECT_THAT(told(evidence), HasSubstr("A peer that had gone away"));
  evidence.ends.target = {};
  EXPECT_THAT(told(evidence),
              AllOf(Not(HasSubstr("A peer that had gone away")),
                    HasSubstr("target: sent no report"), HasSubstr("state RTS not captured")));
}

TEST(Story, KeepsTheDevicesLaterErrorApartFromTheStall) {
  Evidence evidence = stall("write", DataLanded::none);
  evidence.consequences.push_back({.kind = FaultKind::completion_error,
                                   .time = sample_start + 3s,
                                   .completion = {{.status = 12, .vendor_code = 129}}});
  const FaultStory story = tell_fault(failed_put, evidence);
  EXPECT_EQ(story.kind, "stall");
  EXPECT_THAT(story.timeline.back().text, StartsWith("stall"));
  ASSERT_EQ(story.consequences.size(), 1);
  EXPECT_THAT(story.consequences[0].text,
              HasSubstr("status 12 (transport retry counter exceeded), vendor code 0x81"));
  EXPECT_THAT(story.meaning, Contains(StartsWith("The device's own error followed")));
  evidence.consequences[0].completion->status = 5;
  EXPECT_THAT(told(evidence), Not(HasSubstr("own error followed")));
}

TEST(Story, ShowsWrongDataLogsAndCleanupAsText) {
  Evidence evidence = stall("write", DataLanded::partial);
  evidence.first_fault.kind = FaultKind::data_mismatch;
  evidence.first_fault.mismatch = {MismatchKind::misplaced, 4096, 16, "aa", "bb", 8192};
  EndEvidence& target = evidence.ends.target;
  target.kernel_log = {"mlx5_core: \x1b[2Jhealth"};
  target.counters = {{"out_of_sequence", CounterClass::retry, 2, 9}};
  target.async_events = {{sample_start + 1s, "port error"}};
  target.collector = {"exit 0", "dump\n", 2048};
  evidence.cleanup.target = {.leaked = {{"mr", 1}}, .left = {{"mr", "retained", 0, "busy"}}};
  EXPECT_THAT(told(evidence),
              AllOf(HasSubstr("first at offset 4096, which holds the data meant for offset 8192"),
                    HasSubstr("| mlx5_core: \\x1b[2Jhealth"), HasSubstr("out_of_sequence +7"),
                    HasSubstr("+1.000 s the target read the device event \"port error\""),
                    HasSubstr("exit 0 | dump | 2 KiB more not kept"),
                    HasSubstr("target: did not finish; released nothing; unconfirmed: 1 mr"),
                    HasSubstr("mr of domain 0 retained: busy")));
}

class Explain : public testing::Test {
 protected:
  Explain() {
    break_path(run_, "node1/mlx5_5", "node1/mlx5_6");
    break_path(run_, "node1/mlx5_15", "node1/mlx5_7");
  }
  std::string of(const FaultSelection& selection) { return flowing(explain(run_, selection)); }

  StoredRun run_ = healthy_run({"node1/mlx5_5", "node1/mlx5_6", "node1/mlx5_7", "node1/mlx5_15"});
};

TEST_F(Explain, TellsTheFirstFaultAndListsTheOthers) {
  EXPECT_THAT(of({}), AllOf(StartsWith("put.1k node1/mlx5_5 -> node1/mlx5_6: stall"),
                            HasSubstr("has no evidence file"), HasSubstr("3 other faults"),
                            HasSubstr("put.1k node1/mlx5_15 -> node1/mlx5_7: stall")));
}

TEST_F(Explain, TakesEachSpellingOfADevice) {
  for (const char* from : {"15", "mlx5_15", "node1/mlx5_15", "node1/15", "mlx5_15:1"}) {
    EXPECT_THAT(of({.from = from, .to = "7"}), StartsWith("put.1k node1/mlx5_15 -> node1/mlx5_7"));
  }
  EXPECT_THAT(of({.from = "5", .to = "7"}), StartsWith("No fault to explain among 2 attempts"));
  EXPECT_THAT(of({.from = "6", .to = "5"}), StartsWith("No fault to explain"));
  EXPECT_THAT(of({.from = "6", .to = "6"}), HasSubstr("this was not tested"));
  EXPECT_THAT(of({.case_name = "get.1k"}), StartsWith("get.1k node1/mlx5_5"));
  EXPECT_THAT(of({.attempt = "r1-23"}), StartsWith("get.1k node1/mlx5_15"));
}

TEST_F(Explain, FindsAnUndirectedFaultFromEitherEnd) {
  for (Attempt& attempt : run_.attempts) attempt.directed = false;
  EXPECT_THAT(of({.from = "6", .to = "5"}), StartsWith("put.1k node1/mlx5_5 <-> node1/mlx5_6"));
}

TEST_F(Explain, RefusesWhatTheRunLacksAndListsWhatItHas) {
  EXPECT_THAT([&] { of({.from = "9"}); }, ThrowsMessage<InputError>(HasSubstr("node1/mlx5_15")));
  EXPECT_THAT([&] { of({.case_name = "put"}); }, ThrowsMessage<InputError>(HasSubstr("get.1k")));
  EXPECT_THAT([&] { of({.attempt = "x"}); }, ThrowsMessage<InputError>(HasSubstr("r1-23")));
  run_ = healthy_run({"node1/mlx5_5", "node1/hns_5"});
  EXPECT_THAT([&] { of({.from = "5"}); }, ThrowsMessage<InputError>(HasSubstr("could be any")));
}

TEST_F(Explain, ReadsTheEvidenceOrSaysWhyItCannot) {
  const TemporaryFolder folder;
  run_.path = folder.path();
  run_.attempts[0].evidence = "faults/r1-7.json";
  EXPECT_THAT(of({}), AllOf(HasSubstr("evidence cannot be read"), HasSubstr("0 completed in")));
  RunWriter::create(folder.path()).write_evidence(stall("write", DataLanded::none));
  EXPECT_THAT(of({}), HasSubstr("QP number 17 18"));
}

TEST_F(Explain, BlamesNoPairForAnEnvironmentError) {
  run_ = healthy_run({"node1/mlx5_5", "node1/mlx5_6"});
  run_.attempts[1].outcome = Outcome::error;
  run_.attempts[1].remedy = "raise ulimit -l";
  EXPECT_THAT(of({}), AllOf(HasSubstr("says nothing about the pair"), HasSubstr("ulimit -l")));
}

}  // namespace
}  // namespace pairqual

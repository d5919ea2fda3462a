// Messages on their way between processes: packed, and through a channel.
#include <gtest/gtest.h>
#include <unistd.h>

#include <limits>

#include "base/json.hpp"
#include "cases/catalogue.hpp"
#include "harness/protocol/rank_messages.hpp"
#include "harness/system/channel.hpp"

namespace pairqual {
namespace {

EndReport report_of_a_fault() {
  EndReport report{.serial = UINT64_MAX, .end = End::target, .halted = true};
  report.stop_cause = {.fault = Fault{.kind = FaultKind::stall,
                                      .time = now_utc(),
                                      .summary = std::string{"a\n\0 \xc2\xb5s", 7},
                                      .seconds_without_progress = Seconds{2.25}},
                       .error = Error{.message = "refused", .number = -5}};
  report.measured = {.gbps = 0.1, .leaked = {{"cq", 0}, {"qp", 128}}};
  report.evidence.edit().kernel_log = {"", std::string(300, 'x')};
  report.steps = {StepState::completed, StepState::waiting};
  return report;
}

EndReport after_its_journey(EndReport report) {
  return std::get<EndReport>(decode_reply(encode(Reply{std::move(report)})));
}

TEST(PackedMessages, KeepEveryFieldOfAReport) {
  const EndReport report = report_of_a_fault();
  EXPECT_EQ(to_json_line(after_its_journey(report)), to_json_line(report));
}

TEST(PackedMessages, KeepEveryCaseOfTheCatalogue) {
  for (const Case& workload : catalogue()) {
    const RankMessage sent = ToWorker{700, Assignment{.seed = 1ULL << 63U, .workload = workload}};
    const RankMessage received = decode_rank_message(encode(sent));
    EXPECT_EQ(to_json_line(std::get<Assignment>(std::get<ToWorker>(received).order)),
              to_json_line(std::get<Assignment>(std::get<ToWorker>(sent).order)));
  }
}

TEST(PackedMessages, HoldOnlyWhatAJournalCanStore) {
  EndReport report = report_of_a_fault();
  report.measured.gbps = std::numeric_limits<double>::infinity();
  report.evidence.edit().kernel_log = {"a\xff"};
  const EndReport received = after_its_journey(report);
  EXPECT_FALSE(received.measured.gbps);
  EXPECT_EQ(received.evidence->kernel_log.at(0), "a\xef\xbf\xbd");
}

TEST(PackedMessages, AreRefusedIfCutOrTooLong) {
  const std::string whole = encode(Reply{report_of_a_fault()});
  for (std::size_t length = 0; length < whole.size(); ++length)
    EXPECT_THROW(decode_reply(whole.substr(0, length)), InputError) << length;
  EXPECT_THROW(decode_reply(whole + '\0'), InputError);
  EXPECT_THROW(decode_reply("\x7f"), InputError);
}

TEST(RankMessages, AHelloOfAnotherBuildIsRead) {
  const std::string hello = R"([1,{"host":"a","version":"0.0.1","added_later":1}])";
  EXPECT_EQ(std::get<Hello>(decode_rank_message(hello)).version, "0.0.1");
  EXPECT_TRUE(encode(RankMessage{Hello{.host = "a"}}).starts_with(R"([1,{"host":"a")"));
}

TEST(Channels, GiveWholeMessagesOfAnyBytesInOrder) {
  auto ends = socket_pair();
  Channel sender{std::move(ends.first)};
  Channel receiver{std::move(ends.second)};
  const std::vector<std::string> sent{std::string{"\n\0", 2}, "", std::string(1_MiB, '\n'), "last"};
  for (const std::string& message : sent) sender.send(message);
  EXPECT_FALSE(receiver.take_buffered());
  std::vector<std::string> received{receiver.receive().value(), receiver.take_buffered().value()};
  for (int turn = 0; turn < 10'000 && received.size() < sent.size(); ++turn) {
    sender.flush();
    if (auto message = receiver.receive()) received.push_back(std::move(*message));
  }
  EXPECT_TRUE(received == sent);
}

}  // namespace
}  // namespace pairqual

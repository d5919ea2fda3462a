#include "reports/store/run_directory.hpp"

#include <gtest/gtest.h>

#include "base/errors.hpp"
#include "base/random.hpp"
#include "tests/reports/temporary_folder.hpp"

namespace pairqual {
namespace {

Attempt attempt_numbered(int number) {
  return {.id = std::to_string(number),
          .case_name = "put.1k",
          .initiator = "h/a",
          .target = "h/b",
          .outcome = Outcome::pass};
}

class RunDirectory : public testing::Test {
 protected:
  void SetUp() override {
    const RunWriter writer = RunWriter::create(path);
    writer.write_record({.id = "run"});
    for (int number = 0; number < 3; ++number) writer.append(attempt_numbered(number));
  }

  TemporaryFolder folder;
  std::filesystem::path path = folder.path() / "run";
  std::filesystem::path journal = path / "attempts.jsonl";
};

TEST_F(RunDirectory, AJournalCutAnywhereKeepsEveryWholeLineAndCanGoOn) {
  const std::string whole = read_input_file(journal);
  const std::size_t line = whole.size() / 3;
  for (std::size_t length = 0; length <= whole.size(); ++length) {
    std::filesystem::resize_file(journal, 0);
    RunWriter::reopen(path).append(attempt_numbered(0));
    RunWriter::reopen(path).append(attempt_numbered(1));
    RunWriter::reopen(path).append(attempt_numbered(2));
    std::filesystem::resize_file(journal, length);
    const std::size_t kept = (length + 1) / line;
    const bool torn = length % line != 0 && (length + 1) % line != 0;
    const StoredRun cut = read_run(path);
    ASSERT_EQ(cut.attempts.size(), kept) << length;
    ASSERT_EQ(cut.notes.size(), torn ? 1 : 0) << length;

    RunWriter::reopen(path).append(attempt_numbered(9));
    const StoredRun resumed = read_run(path);
    ASSERT_EQ(resumed.attempts.size(), kept + 1) << length;
    ASSERT_FALSE(resumed.damaged) << length;
  }
}

TEST_F(RunDirectory, ALongLastLineIsKeptIfWholeAndCutOffIfTorn) {
  Attempt wordy = attempt_numbered(3);
  wordy.reason = std::string(20'000, 'x');
  for (const std::size_t lost : {2, 1}) {
    RunWriter::reopen(path).append(wordy);
    std::filesystem::resize_file(journal, std::filesystem::file_size(journal) - lost);
    RunWriter::reopen(path);
    const StoredRun run = read_run(path);
    EXPECT_EQ(run.attempts.size(), lost == 1 ? 4 : 3);
    EXPECT_FALSE(run.damaged);
  }
}

TEST_F(RunDirectory, ABrokenLineIsNamedAndTheRestIsRead) {
  write_file_atomically(journal, "nonsense\n" + read_input_file(journal));
  const StoredRun run = read_run(path);
  EXPECT_EQ(run.attempts.size(), 3);
  EXPECT_TRUE(run.damaged);
  EXPECT_NE(run.notes.at(0).find("attempts.jsonl:1: not valid JSON"), std::string::npos);
}

TEST_F(RunDirectory, AMissingJournalIsDamage) {
  std::filesystem::remove(journal);
  EXPECT_TRUE(read_run(path).damaged);
}

TEST_F(RunDirectory, HasOneWriterAndIsNeverOverwritten) {
  EXPECT_THROW(RunWriter::create(path), InputError);
  const RunWriter first = RunWriter::reopen(path);
  EXPECT_THROW(RunWriter::reopen(path), InputError);
}

TEST_F(RunDirectory, RefusesANewerFormatAndEvidenceOutsideItself) {
  Attempt escaping = attempt_numbered(0);
  escaping.evidence = "faults/../../other.json";
  EXPECT_THROW(read_evidence(read_run(path), escaping), InputError);
  RunWriter::reopen(path).write_record({.format = current_format + 1, .id = "run"});
  EXPECT_THROW(read_run(path), InputError);
}

TEST_F(RunDirectory, KeepsAnySetOfPairs) {
  Random random{2};
  for (DeviceIndex devices = 1; devices < 20; ++devices) {
    Plan plan{.devices = std::vector<std::string>(devices, "h/a"), .pairs = PairSet{devices}};
    for (auto count = random.below(std::uint64_t{devices} * devices); count > 0; --count) {
      plan.pairs.insert({static_cast<DeviceIndex>(random.below(devices)),
                         static_cast<DeviceIndex>(random.below(devices))});
    }
    RunWriter::reopen(path).write_record({.id = "run", .plan = plan});
    EXPECT_TRUE(read_run(path).record.plan.pairs == plan.pairs);
  }
}

}  // namespace
}  // namespace pairqual

#include "harness/runners/journal.hpp"

#include <gmock/gmock.h>

#include "tests/reports/temporary_folder.hpp"

namespace pairqual {
namespace {

class GrowingRun : public testing::Test {
 protected:
  Attempt attempt_with(Outcome outcome) {
    Attempt attempt = journal.begin_attempt();
    attempt.outcome = outcome;
    return attempt;
  }

  TemporaryFolder folder;
  Journal journal{RunWriter::create(folder.path()),
                  {.path = folder.path(), .record = {.id = "r", .inventories = {{}}}},
                  /*capacity=*/40};
};

TEST_F(GrowingRun, SaysWhenItsMemoryIsUsedUpAndStillKeepsWhatWasUnderWay) {
  for (int count = 0; count < 40; ++count) journal.add(attempt_with(Outcome::pass));
  EXPECT_EQ(journal.problem(), "");
  journal.add(attempt_with(Outcome::pass));
  journal.add(attempt_with(Outcome::fail));
  EXPECT_THAT(journal.problem(), testing::HasSubstr("no memory for more than 40 attempts"));
  EXPECT_EQ(read_run(folder.path()).attempts.size(), 42);
}

TEST_F(GrowingRun, EvidenceWithNoAttemptIsALostFailureUnlessItWasWithdrawn) {
  const Attempt attempt = attempt_with(Outcome::fail);
  journal.save({.attempt = attempt.id});
  EXPECT_EQ(read_run(folder.path()).lost.failures, 1);
  journal.withdraw_evidence(attempt);
  EXPECT_FALSE(read_run(folder.path()).damaged);
  EXPECT_EQ(list_folder(folder.path() / evidence_folder).size(), 1);
}

TEST_F(GrowingRun, WritesNothingIntoADirectoryThatAnotherRunHasTakenOver) {
  std::filesystem::remove_all(folder.path());
  RunWriter::create(folder.path()).write_record({.id = "other"});
  journal.add(attempt_with(Outcome::fail));
  EXPECT_EQ(journal.save({.attempt = "r-0-000001"}), "");
  journal.save_record();
  EXPECT_EQ(journal.run().attempts.size(), 1);
  EXPECT_NE(journal.problem(), "");
  const StoredRun other = read_run(folder.path());
  EXPECT_EQ(other.record.id, "other");
  EXPECT_FALSE(other.damaged);
}

}  // namespace
}  // namespace pairqual

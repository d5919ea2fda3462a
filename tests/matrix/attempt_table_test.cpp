#include "matrix/outcomes/attempt_table.hpp"

#include <gtest/gtest.h>

#include <map>
#include <set>

#include "base/random.hpp"
#include "matrix/findings/summarize.hpp"
#include "tests/matrix/model_fabric.hpp"

namespace pairqual::diagnosis {
namespace {

TEST(AttemptId, KeepsAnyTextAndTellsAllApart) {
  const std::vector<std::string> texts{"",          "0",          "00",         "1",
                                       "01",        "a",          "a0",         "a-01",
                                       "999999999", "0999999999", "9999999999", "a-1.2"};
  std::set<std::uint64_t> keys;
  for (const std::string& text : texts) {
    const AttemptId id{text};
    EXPECT_EQ(id.str(), text);
    EXPECT_EQ(id.empty(), text.empty());
    EXPECT_EQ(id.key(), AttemptId{text}.key());
    keys.insert(id.key());
  }
  EXPECT_EQ(keys.size(), texts.size());
}

// Attempts in no order, directed and not, some of them twice.
ModelFabric scattered_attempts(Random& random) {
  constexpr DeviceIndex devices = 6;
  ModelFabric fabric{devices, {"put.1k", "both.send", "get.1k"}};
  for (auto left = random.below(120); left > 0; --left) {
    const Pair pair{static_cast<DeviceIndex>(random.below(devices)),
                    static_cast<DeviceIndex>(random.below(devices))};
    const Attempt made = fabric.attempt(pair, fabric.plan().cases[random.below(3)]);
    if (random.chance(0.2)) fabric.run.attempts.push_back(made);
  }
  return fabric;
}

TEST(AttemptTable, HoldsEachAttemptOnceByLinkAndCaseInTheJournalsOrder) {
  using Cells = std::vector<std::pair<std::pair<Link, CaseIndex>, std::vector<const Attempt*>>>;
  Random random{5};
  for (int trial = 0; trial < 50; ++trial) {
    const ModelFabric fabric = scattered_attempts(random);
    const AttemptTable table{{&fabric.run, 1}};
    std::map<std::pair<Link, CaseIndex>, std::vector<const Attempt*>> expected;
    std::set<std::string> seen;
    std::set<Pair> tested;
    for (const Attempt& attempt : fabric.run.attempts) {
      if (!seen.insert(attempt.id.str()).second) continue;
      const Pair pair{*table.find_device(attempt.initiator), *table.find_device(attempt.target)};
      const Link link = attempt.directed ? Link{pair} : Link{unordered(pair), true};
      expected[{link, *table.find_case(attempt.case_name)}].push_back(&attempt);
      tested.insert({pair, attempt.directed ? pair : reversed(pair)});
    }
    Cells found;
    for (const Cell& cell : table.cells()) {
      found.push_back({{cell.link, cell.workload}, {}});
      for (const Row& row : cell.rows) found.back().second.push_back(row.attempt);
    }
    ASSERT_TRUE(found == Cells(expected.begin(), expected.end())) << trial;
    std::erase_if(tested, is_loopback);
    ASSERT_EQ(summarize(table).coverage.tested_pairs, tested.size()) << trial;
  }
}

}  // namespace
}  // namespace pairqual::diagnosis

#include <gmock/gmock.h>

#include <set>

#include "base/errors.hpp"
#include "base/files.hpp"
#include "base/json.hpp"
#include "cases/catalogue.hpp"

namespace pairqual {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

std::vector<Case> named(const std::vector<std::string>& patterns) {
  return cases_named(catalogue(), patterns);
}

std::vector<std::string> names_in(const std::vector<Case>& cases) {
  std::vector<std::string> found;
  found.reserve(cases.size());
  for (const Case& workload : cases) found.push_back(workload.name);
  return found;
}

std::vector<Step> steps_that(Action action, const Case& workload) {
  std::vector<Step> steps = workload.steps;
  std::erase_if(steps, [&](const Step& step) { return step.action != action; });
  return steps;
}

Case sample_file() {
  return parse_case_file(read_input_file(TEST_DATA "/cases/pipeline.json")).at(0);
}

// The catalogue, many soaks, a one-off of each operation, and a user's own.
void for_every_case(const std::function<void(const Case&)>& check) {
  std::vector<Case> all = catalogue();
  for (std::uint64_t seed = 1; seed <= 200; ++seed) {
    all.push_back(soak(seed));
    all.back().name += " " + std::to_string(seed);
  }
  for (const char* name : {"put", "get", "send", "put-immediate", "fetch-add", "compare-swap"}) {
    all.push_back(one_off({.action = parse_operation(name), .depth = 4}));
  }
  all.push_back(sample_file());
  for (const Case& workload : all) {
    SCOPED_TRACE(workload.name);
    check(workload);
  }
}

// For each step, all that must have finished before it begins.
std::vector<std::set<StepIndex>> finished_before(const Case& workload) {
  std::vector<std::set<StepIndex>> before;
  for (const Step& step : workload.steps) {
    std::set<StepIndex> own{step.after.begin(), step.after.end()};
    for (const auto* list : {&step.after, &step.during}) {
      // A step that waits for a later one would be out of range here.
      for (const StepIndex earlier : *list) own.merge(std::set{before.at(earlier)});
    }
    before.push_back(std::move(own));
  }
  return before;
}

StepIndex only_step(const Case& workload, const std::function<bool(const Step&)>& wanted) {
  EXPECT_EQ(std::ranges::count_if(workload.steps, wanted), 1);
  return static_cast<StepIndex>(std::ranges::find_if(workload.steps, wanted) -
                                workload.steps.begin());
}

TEST(EveryCase, HasEachTransferVerifiedInFullByTheCpuWhereItLands) {
  for_every_case([](const Case& workload) {
    const auto before = finished_before(workload);
    EXPECT_GT(payload_bytes(workload), 0);
    for (StepIndex index = 0; index < workload.steps.size(); ++index) {
      const Step& step = workload.steps[index];
      if (!sends_requests(step) && step.action != Action::consume) continue;
      const StepIndex checking = only_step(workload, [&](const Step& each) {
        return each.action == Action::verify && each.subject == index && each.to == step.to;
      });
      const Step& check = workload.steps.at(checking);
      EXPECT_TRUE(before[checking].contains(index));
      EXPECT_EQ(check.end, destination_end(workload, step));
      EXPECT_EQ(check.bytes, step.bytes);
      EXPECT_EQ(workload.buffers[step.to].bytes, step.bytes);
      EXPECT_TRUE(step.action != Action::put || step.flush || step.posting.must_be_refused);
      // Unless it is to be refused, the destination must not start out holding the right bytes.
      const Buffer& to = workload.buffers[step.to];
      EXPECT_EQ(
          to.pattern_offset == check.pattern_offset && (to.source ? 0 : poison_mask) == check.mask,
          step.posting.must_be_refused);
    }
  });
}

TEST(EveryCase, UsesADomainOnlyBetweenItsOneOpeningAndItsOneRelease) {
  for_every_case([](const Case& workload) {
    const auto before = finished_before(workload);
    for (DomainIndex domain = 0; domain < workload.domains.size(); ++domain) {
      const auto the = [&](Action action) {
        return only_step(workload, [&](const Step& step) {
          return step.action == action && step.domain == domain;
        });
      };
      const StepIndex opening = the(Action::open);
      const StepIndex release = the(Action::release);
      EXPECT_TRUE(before.at(release).contains(opening));
      for (StepIndex index = 0; index < workload.steps.size(); ++index) {
        const Step& step = workload.steps[index];
        if (runs_at_both_ends(step.action)) continue;
        if (step.domain != domain && workload.buffers.at(step.to).domain != domain) continue;
        EXPECT_TRUE(before[index].contains(opening) && before[release].contains(index)) << index;
        EXPECT_LE(step.posting.first_queue + step.posting.queues,
                  workload.domains[step.domain].queues);
      }
    }
  });
}

TEST(EveryCase, KeepsBuffersAndTheirGuardsApart) {
  for_every_case([](const Case& workload) {
    std::map<std::pair<DomainIndex, End>, std::uint64_t> used;
    for (BufferIndex index = 0; index < workload.buffers.size(); ++index) {
      const Buffer& buffer = workload.buffers[index];
      const RegionLayout layout = region_layout(workload, buffer.domain, buffer.end);
      std::uint64_t& until = used[{buffer.domain, buffer.end}];
      EXPECT_GE(layout.offsets[index], std::max(until, RegionLayout::scratch_bytes) + guard_bytes);
      EXPECT_EQ((layout.offsets[index] - buffer.lead_bytes) % 64, 0);
      until = layout.offsets[index] + buffer.bytes + guard_bytes;
      EXPECT_LE(until, layout.bytes);
      EXPECT_LE(layout.bytes, memory_needed(workload, buffer.end));
    }
  });
}

TEST(Catalogue, HasTheFixedNamesAtTheirLevels) {
  for (const char* name :
       {"put.1k", "get.1k", "put.64k", "get.64k", "put.concurrent", "domains.concurrent"}) {
    EXPECT_EQ(named({name}).at(0).level, Level::quick) << name;
  }
  for (const char* name : {"put.chunked", "get.chunked", "domains.lifecycle", "bw.put", "bw.get"}) {
    EXPECT_EQ(named({name}).at(0).level, Level::standard) << name;
  }
  const std::vector<std::string> all = names_in(catalogue());
  EXPECT_EQ(std::set(all.begin(), all.end()).size(), all.size());
}

TEST(Catalogue, EachLevelBeginsWithTheOneBeforeAndAllWithTheOneKibCases) {
  std::vector<std::string> earlier{"put.1k", "get.1k"};
  for (const Level level : {Level::quick, Level::standard, Level::full}) {
    const std::vector<std::string> found = names_in(cases_of_level(catalogue(), level));
    ASSERT_GT(found.size(), earlier.size());
    EXPECT_TRUE(std::equal(earlier.begin(), earlier.end(), found.begin())) << name_of(level);
    earlier = found;
  }
}

TEST(Catalogue, QuickLeavesHalfOfAnEightMibMemlockLimitForRings) {
  for (const Case& workload : cases_of_level(catalogue(), Level::quick)) {
    EXPECT_LE(memory_needed(workload), 4_MiB) << workload.name;
  }
}

TEST(Catalogue, ChunkedCasesMove256AndOneMib) {
  for (const Action action : {Action::put, Action::get}) {
    const Case workload = named({std::string{name_of(action)} + ".chunked"}).at(0);
    EXPECT_EQ(payload_bytes(workload), 257_MiB);
    EXPECT_EQ(steps_that(action, workload).at(0).posting.chunk, 256_MiB);
    EXPECT_LT(memory_needed(workload), 258_MiB);
  }
}

TEST(Catalogue, ConcurrentPutsAreThreeWavesOfTwoSendersWithFourRequestsEach) {
  const Case workload = named({"put.concurrent"}).at(0);
  const auto before = finished_before(workload);
  std::vector<std::pair<std::ptrdiff_t, std::uint32_t>> puts_awaited_and_queue;
  for (StepIndex index = 0; index < workload.steps.size(); ++index) {
    const Step& step = workload.steps[index];
    if (step.action != Action::put) continue;
    EXPECT_EQ(step.bytes, 4 * step.posting.chunk);
    puts_awaited_and_queue.emplace_back(
        std::ranges::count(before[index], Action::put,
                           [&](StepIndex earlier) { return workload.steps[earlier].action; }),
        step.posting.first_queue);
  }
  EXPECT_EQ(puts_awaited_and_queue,
            (decltype(puts_awaited_and_queue){{0, 0}, {0, 1}, {2, 0}, {2, 1}, {4, 0}, {4, 1}}));
  EXPECT_FALSE(steps_that(Action::get, workload).empty());
}

TEST(Catalogue, FarOffsetsStraddleTheirBoundary) {
  for (const std::uint64_t gibibytes : {2, 4}) {
    const Case workload = named({"offset." + std::to_string(gibibytes) + "g"}).at(0);
    const Step put = steps_that(Action::put, workload).at(0);
    const std::uint64_t start = region_layout(workload, 0, End::target).offsets[put.to];
    EXPECT_LT(start, gibibytes * 1_GiB);
    EXPECT_GT(start + put.bytes, gibibytes * 1_GiB);
  }
}

TEST(Catalogue, WildcardsLeaveOutWhatIsOnlyRunByName) {
  EXPECT_THAT(names_in(named({"get.1k", "*.1k"})), ElementsAre("put.1k", "get.1k"));
  EXPECT_EQ(names_in(named({"*"})), names_in(cases_of_level(catalogue(), Level::full)));
  EXPECT_THAT(
      [] {
        named({"put.1k", "put.2k"});
      },
      ThrowsMessage<InputError>(testing::AllOf(HasSubstr("put.2k"), HasSubstr("get.64k"))));
}

TEST(Catalogue, ASoakIsReplayedByItsSeed) {
  EXPECT_EQ(to_json_line(soak(9)), to_json_line(soak(9)));
  EXPECT_NE(to_json_line(soak(9)), to_json_line(soak(10)));
}

TEST(OneOff, FillsItsQueuesAndIsNamedAfterAllThatItWasGiven) {
  const Case workload = one_off({.bytes = 300_MiB, .queues = 2, .depth = 64});
  EXPECT_EQ(workload.name, "custom.put.300mib.q2.d64");
  EXPECT_EQ(steps_that(Action::put, workload).at(0).posting.chunk, 300_MiB / 128);
  EXPECT_EQ(one_off({.bytes = 1_MiB + 1, .chunk = 512}).name, "custom.put.1048577b.q1.d1.c512");
  EXPECT_THROW(one_off({.action = Action::fetch_add, .bytes = 12}), InputError);
}

TEST(CaseFile, GivesEachFieldItsMeaning) {
  const Case workload = sample_file();
  EXPECT_EQ(workload.name, "site.pipeline");
  EXPECT_EQ(workload.domains.at(0).depth, 8);
  EXPECT_EQ(payload_bytes(workload), 2_MiB + 164);
  EXPECT_EQ(operation_of(workload), "mixed");
  EXPECT_FALSE(is_directed(workload));
  EXPECT_EQ(steps_that(Action::put, workload).at(0).posting.chunk, 64_KiB);
  const Step send = steps_that(Action::send, workload).at(0);
  EXPECT_THAT(workload.buffers[send.to],
              testing::FieldsAre(End::initiator, 1, 100, testing::_, false, 3));
  EXPECT_EQ(workload.steps[send.after.at(0)].action, Action::put);
}

void expect_refusal(const std::string& text, const std::string& field, const std::string& problem) {
  EXPECT_THAT([&] { parse_case_file(text); },
              ThrowsMessage<InputError>(testing::AllOf(HasSubstr(field), HasSubstr(problem))))
      << text;
}

TEST(CaseFile, NamesTheStepAndFieldAtFault) {
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {R"("bytes": 1)", "op"},
      {R"("op": "poke", "bytes": 1)", "read-back"},
      {R"("op": "put")", "bytes"},
      {R"("op": "put", "bytes": 0)", "bytes"},
      {R"("op": "put", "bytes": -1)", "bytes"},
      {R"("op": "put", "bytes": "1Q")", "bytes"},
      {R"("op": "put", "bytes": 1, "chunks": 1)", "chunks"},
      {R"("op": "put", "bytes": 1, "by": "both")", "by"},
      {R"("op": "put", "bytes": 1, "domain": 1)", "domain"},
      {R"("op": "put", "bytes": 1, "queues": 2)", "queues"},
      {R"("op": "put", "bytes": 1, "first_queue": 4294967295)", "first_queue"},
      {R"("op": "put", "bytes": 1, "segments": 17)", "segments"},
      {R"("op": "put", "bytes": 1, "source_offset": "2000G")", "offset"},
      {R"("op": "put", "bytes": 1, "after": ["later"])", "after"},
      {R"("op": "put", "bytes": 1, "id": "first")", "id"},
      {R"("op": "put", "bytes": "2K", "inline": true)", "inline"},
      {R"("op": "get", "bytes": 1, "inline": true)", "inline"},
      {R"("op": "fetch-add", "bytes": 12)", "bytes"},
      {R"("op": "fetch-add", "bytes": 8, "destination_offset": 4)", "offsets"},
      {R"("op": "fetch-add", "bytes": 64, "chunk": 16)", "chunk"},
      {R"("op": "read-back", "of": "first")", "only a put"},
      {R"("op": "consume")", "of"}};
  for (const auto& [step, problem] : mistakes) {
    expect_refusal(
        R"({"cases": [{"name": "a", "steps": [{"id": "first", "op": "get", "bytes": 8}, {)" + step +
            "}]}]}",
        "cases[0].steps[1]", problem);
  }
}

TEST(CaseFile, NamesTheCaseAtFault) {
  const std::string steps = R"("steps": [{"op": "put", "bytes": 1}]}]})";
  expect_refusal("{}", "cases", "missing");
  expect_refusal(R"({"cases": []})", "cases", "empty");
  expect_refusal(R"({"cases": [{"name": "a", "steps": []}]})", "cases[0].steps", "at least one");
  expect_refusal(R"({"cases": [{"name": "../a", )" + steps, "cases[0].name", "letters");
  expect_refusal(R"({"cases": [{"name": "a", "domains": [{"depth": 0}], )" + steps,
                 "cases[0].domains[0]", "depth");
  expect_refusal(R"({"cases": [{"name": "a", "domains": [{"queues": 999, "depth": 99}], )" + steps,
                 "cases[0]", "queues times depth");
}

}  // namespace
}  // namespace pairqual

// A history with one run that failed or did not finish is damaged at random. It must not pass while
// a trace of that is left. Traces are found in the files' text, with none of pairqual's readers.
//
// DAMAGE_SEEDS=N tries more cases. DAMAGE_PROGRAM=PATH tries `PATH report --check` instead.
#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>

#include "base/json.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "reports/store/run_directory.hpp"
#include "reports/store/stored_history.hpp"
#include "tests/reports/sample_runs.hpp"
#include "tests/reports/temporary_folder.hpp"

namespace pairqual {
namespace {
namespace damage {

namespace fs = std::filesystem;
using Files = std::map<std::string, std::string>;  // of one run, by name
using Folder = std::map<std::string, Files>;       // by the run's path

// ---- Runs

StoredRun run_on_day(int day, const std::string& case_name) {
  StoredRun run = healthy_run(cluster(1, 3), {case_name});
  RunRecord& record = run.record;
  record.id = fmt::format("day{}", day);
  record.command = {"pairqual", "run"};
  record.started = sample_start + std::chrono::days{day};
  int number = 0;
  for (Attempt& attempt : run.attempts) {
    attempt.id = fmt::format("{}-{}", record.id, ++number);
    attempt.time = *record.started + std::chrono::seconds{number};
  }
  return run;
}

Attempt& add_attempt(StoredRun& run) {
  Attempt& added = run.attempts.emplace_back(Attempt{run.attempts.front()});
  added.id = fmt::format("{}-{}", run.record.id, run.attempts.size());
  return added;
}

void make_fail(Attempt& attempt, bool with_evidence = true) {
  attempt.outcome = Outcome::fail;
  attempt.fault = FaultKind::stall;
  if (with_evidence) attempt.evidence = "faults/" + attempt.id.str() + ".json";
}

void make_import(StoredRun& run) {
  run.record.command[1] = "import";
  run.record.plan = {};
}

const std::vector<void (*)(StoredRun&)> misfortunes{
    [](StoredRun& run) { make_fail(run.attempts[2]); },
    [](StoredRun& run) { make_fail(run.attempts.back(), false); },
    // The plan is whole without this line.
    [](StoredRun& run) {
      make_fail(add_attempt(run));
      run.attempts.back().purpose = Purpose::retest;
    },
    [](StoredRun& run) {
      make_import(run);
      make_fail(run.attempts.back(), false);
    },
    [](StoredRun& run) {
      run.record.inventories = {{.missing_devices = {{.host = "node1", .expected = 4}}}};
    },
    [](StoredRun& run) {
      make_fail(run.attempts.back());
      run.record.state = RunState::running;
    },
    [](StoredRun& run) {
      run.attempts.pop_back();
      run.record.state = RunState::running;
    },
    [](StoredRun& run) {
      run.record.plan.repeat = 2;
      run.record.state = RunState::incomplete;
    },
    [](StoredRun& run) { run.attempts.back().outcome = Outcome::skip; },
    [](StoredRun& run) { run.attempts.back().outcome = Outcome::error; },
    [](StoredRun& run) {
      make_import(run);
      run.attempts.back().outcome = Outcome::skip;
    }};

// The first release stored no counts.
Files files_of(StoredRun run, bool with_counts) {
  const bool killed = run.record.state == RunState::running;
  if (with_counts) run.record.journal = killed ? JournalCounts{} : count_journal(run.attempts);
  Files files{{"run.json", to_json(run.record) + "\n"}};
  for (const Attempt& attempt : run.attempts) {
    files["attempts.jsonl"] += to_json_line(attempt) + "\n";
    if (!attempt.evidence.empty())
      files[attempt.evidence] = to_json(Evidence{.attempt = attempt.id});
  }
  if (killed) return files;
  files["summary.json"] = rendered(Format::json, run);
  files["junit.xml"] = rendered(Format::junit, run);
  return files;
}

// ---- Damage

auto& any_of(auto& entries, Random& random) {
  return *std::next(entries.begin(), static_cast<std::ptrdiff_t>(random.below(entries.size())));
}

void replace_one(std::string& text, std::string_view old, std::string_view with, Random& random) {
  std::size_t at = text.find(old, random.below(text.size() + 1));
  if (at == std::string::npos) at = text.find(old);
  if (at != std::string::npos) text.replace(at, old.size(), with);
}

void reorder_lines(std::string& text, Random& random) {
  std::vector<std::string> lines = split(text, '\n');
  for (std::string& line : lines) std::swap(line, any_of(lines, random));
  if (!lines.empty()) lines.push_back(std::string{any_of(lines, random)});
  text = join(lines, "\n") + "\n";
}

void damage_text(std::string& text, Random& random) {
  if (text.empty()) return;
  const std::size_t at = random.below(text.size());
  const std::size_t line = text.rfind('\n', at) + 1;
  switch (random.below(12)) {
    case 0: return text.resize(at);
    case 1: return text.resize(line);
    case 2: return text.clear();
    case 3: text.erase(line, text.find('\n', line) + 1 - line); return;
    case 4: text.erase(0, line); return;
    case 5: text[at] = static_cast<char>(text[at] ^ (1 << random.below(8))); return;
    case 6: text.replace(at, 64, 64, '\0'); return;
    case 7: return reorder_lines(text, random);
    case 8:
      return replace_one(text, "\"fail\"", random.chance(0.5) ? "\"pass\"" : "\"odd\"", random);
    case 9: return replace_one(text, "\"format\": 1", "\"format\": 2", random);
    case 10: return replace_one(text, "\"stall\"", "\"later-kind\"", random);
    default: return replace_one(text, "day5-", "day1-", random);
  }
}

void damage_folder(Folder& folder, Random& random) {
  auto& [path, files] = random.chance(0.7) ? *folder.find("bad") : any_of(folder, random);
  const auto& [other_path, other] = any_of(folder, random);
  if (files.empty()) return;
  const std::string name = random.chance(0.35) ? "attempts.jsonl" : any_of(files, random).first;
  const std::string others = other.contains(name) ? other.at(name) : "";
  switch (random.below(10)) {
    case 0:
    case 1: files.erase(name); return;
    case 2: files[name] = others; return;
    case 3: files[name] = others + files[name]; return;
    case 4:
      folder[fmt::format("{}copy{}", random.chance(0.5) ? other_path + "/" : "", folder.size())] =
          files;
      return;
    default: damage_text(files[name], random);
  }
}

// ---- Traces

nlohmann::json parsed(const std::string& text) {
  return nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
}

nlohmann::json at(const nlohmann::json& document, const char* pointer) {
  const nlohmann::json::json_pointer place{pointer};
  return document.is_object() && document.contains(place) ? document[place] : nullptr;
}

bool has(const std::string& text, std::string_view part) {
  return text.find(part) != std::string::npos;
}

struct Traces {
  // No other run tests its case, so this plan has a gap whatever the journals hold.
  nlohmann::json open_plan;
  // Among others, a run that broke off counts only for what it shows to be missing.
  bool alone = false;

  [[nodiscard]] std::string in_record(const std::string& text) const {
    const nlohmann::json record = parsed(text);
    if (at(record, "/format") != 1) return "run.json cannot be read";
    if (at(record, "/journal/failed") > 0) return "run.json counts a failure";
    if (!at(record, "/inventories/0/shortfalls/0").is_null()) return "a device is missing";
    if (!open_plan.is_null() && at(record, "/plan") == open_plan) return "the plan has a gap";
    return alone && at(record, "/state") != "complete" ? "the run did not finish" : "";
  }

  [[nodiscard]] std::string in_journal(const std::string& text) const {
    if (has(text, "\"outcome\":\"fail")) return "the journal has a failure";
    for (const std::string& line : split(text.substr(0, text.rfind('\n') + 1), '\n')) {
      if (line.empty()) continue;
      const nlohmann::json outcome = at(parsed(line), "/outcome");
      if (outcome != "pass" && (alone || outcome != "skip")) return "a line is no pass: " + line;
      if (has(line, "\"fault\":")) return "a line has a fault";
    }
    return "";
  }

  [[nodiscard]] std::string in_run(const Files& files, bool above_a_run) const {
    const bool is_run = files.contains("run.json");
    if (is_run != files.contains("attempts.jsonl")) return "half a run";
    for (const auto& [name, text] : files) {
      std::string trace;
      if (name == "run.json") trace = in_record(text);
      if (name == "attempts.jsonl") trace = in_journal(text);
      if (name.starts_with("faults/")) trace = "there is evidence";
      const std::string stated = name == "summary.json" ? at(parsed(text), "/verdict").dump() : "";
      if (stated == "\"fail\"" || (alone && stated == "\"incomplete\"")) trace = "summary.json";
      // With no run beside them, these are somebody's reports.
      if (name == "summary.json" && above_a_run && !is_run) trace = "";
      if (name == "junit.xml" && is_run && text.starts_with("<?xml") &&
          has(text.substr(0, text.find("</properties>")), R"(name="verdict" value="fail")"))
        trace = "junit.xml";
      if (!trace.empty()) return trace;
    }
    return "";
  }

  // Empty if there is none.
  [[nodiscard]] std::string in(const Folder& folder) const {
    for (const auto& [path, files] : folder) {
      const auto next = folder.lower_bound(path + "/");
      const std::string trace =
          in_run(files, next != folder.end() && next->first.starts_with(path + "/"));
      if (!trace.empty()) return fmt::format("{}: {}", path, trace);
    }
    return "";
  }
};

// ---- The check

bool passes(const Folder& folder, bool allow_unreadable = false) {
  const TemporaryFolder top;
  for (const auto& [path, files] : folder) {
    for (const auto& [name, text] : files) {
      fs::create_directories((top.path() / path / name).parent_path());
      std::ofstream{top.path() / path / name} << text;
    }
  }
  const std::string path = top.path();
  if (const char* const program = std::getenv("DAMAGE_PROGRAM"))
    return std::system(
               fmt::format("{} report {} --check >/dev/null 2>&1", program, path).c_str()) == 0;
  try {
    const HistoryOptions options;
    return StoredHistory{require_runs({&path, 1}), options, allow_unreadable}.review().verdict ==
           Verdict::pass;
  } catch (const InputError&) {
    return false;  // no run is left
  }
}

class Damage : public testing::Test {
 protected:
  Damage() {
    for (const bool with_counts : {true, false}) {
      for (const int day : {1, 9})
        healthy.push_back(files_of(run_on_day(day, "put.1k"), with_counts));
      for (const auto misfortune : misfortunes) {
        StoredRun run = run_on_day(5, "get.1k");
        misfortune(run);
        bad.push_back(files_of(run, with_counts));
      }
    }
  }

  std::vector<Files> healthy;  // one before the bad run, and one after it; twice
  std::vector<Files> bad;
};

TEST_F(Damage, NoHistoryPassesWhileATraceIsLeft) {
  const char* const wanted = std::getenv("DAMAGE_SEEDS");
  const std::uint64_t seeds = wanted == nullptr ? 1000 : to_number(wanted).value();
  std::uint64_t with_trace = 0;
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    Random random{seed};
    Folder folder{{"bad", bad[seed % bad.size()]}};
    if (random.chance(0.4)) folder["before"] = healthy[2 * random.below(2)];
    if (random.chance(0.4)) folder["later"] = healthy[2 * random.below(2) + 1];
    Traces traces{.open_plan = at(parsed(folder["bad"]["run.json"]), "/plan")};
    const std::string& journal = folder["bad"]["attempts.jsonl"];
    const bool failed = has(journal, "\"fail\"") || has(folder["bad"]["run.json"], "shortfalls");
    if (failed || traces.open_plan["cases"].empty()) traces.open_plan = nullptr;
    for (auto count = 1 + random.below(6); count > 0; --count) damage_folder(folder, random);
    traces.alone = folder.size() == 1;
    const std::string trace = traces.in(folder);
    if (trace.empty()) continue;
    ++with_trace;
    EXPECT_FALSE(passes(folder)) << "seed " << seed << ", " << trace;
  }
  EXPECT_GT(with_trace, seeds * 9 / 10);
}

TEST_F(Damage, AHealthyHistoryPassesHoweverItIsCopiedAndReordered) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    Random random{seed};
    Folder folder{{"before", healthy[seed % 2 * 2]}, {"later", healthy[1]}};
    folder[random.chance(0.5) ? "copy" : "later/copy"] = Files{any_of(folder, random).second};
    reorder_lines(any_of(folder, random).second["attempts.jsonl"], random);
    damage_text(any_of(folder, random).second["summary.json"], random);
    EXPECT_TRUE(passes(folder)) << seed;
  }
}

// One witness at a time, where the journal is that of a run that passed.
TEST_F(Damage, EachOtherFileAloneKeepsAFailureFromPassing) {
  const Files passed = files_of(run_on_day(5, "get.1k"), true);
  ASSERT_TRUE(passes({{"run", passed}, {"later", healthy[1]}}));
  for (const auto& [name, text] : bad[2]) {
    Files files = passed;
    files[name] = name.starts_with("summary") ? text.substr(0, 100) : text;
    EXPECT_FALSE(passes({{"run", files}})) << name;
    EXPECT_FALSE(passes({{"run", files}, {"later", healthy[1]}})) << name;
  }
}

TEST_F(Damage, AllowingWhatCannotBeReadExcusesNothingThatCan) {
  for (const char* lost : {"run.json", "attempts.jsonl"}) {
    Folder folder{{"bad", bad[0]}, {"later", healthy[1]}};
    folder["bad"].erase(lost);
    EXPECT_TRUE(passes(folder, true)) << lost;
    folder["copy"] = bad[0];
    folder["copy"]["attempts.jsonl"] += "nonsense\n";
    EXPECT_FALSE(passes(folder, true)) << lost;
    EXPECT_FALSE(passes({{"bad", folder["bad"]}}, true)) << lost;
  }
}

}  // namespace damage
}  // namespace
}  // namespace pairqual

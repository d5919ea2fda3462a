// The sentences that open a history and each pair's part of it.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "matrix/findings/commands.hpp"
#include "matrix/findings/finding_text.hpp"
#include "matrix/history/steps.hpp"
#include "matrix/records/pair_count.hpp"

namespace pairqual::diagnosis {
namespace {

// "3 of 5 attempts failed", or "3 of 5 launches failed (3 of 10 tests)".
std::string failed_of(const AttemptTable& table, const LinkStanding& link) {
  Tally tests;
  for (const Cell& cell : link.cells) {
    for (const Row& row : cell.rows) {
      if (row.attempt->has_result() && is_part_of_a_launch(table, row))
        ++(row.attempt->outcome == Outcome::fail ? tests.failed : tests.passed);
    }
  }
  const Tally rest = Tally{link.pair.passed, link.pair.failed} - tests;
  if (tests.total() == 0)
    return fmt::format("{} of {} failed", rest.failed, count_of(rest.total(), "attempt"));
  return fmt::format("{} of {} launch{} failed ({} of {})", rest.failed, rest.total(),
                     rest.total() == 1 ? "" : "es", tests.failed, count_of(tests.total(), "test"));
}

// The latest first.
std::vector<std::string> failed_jobs(const AttemptTable& table, const LinkStanding& link) {
  std::map<std::string, std::optional<Timestamp>> last_failures;
  for (const FailedCase& failed : link.failed) {
    for (const Row& row : failed.cell->rows) {
      if (!row_failed(&row)) continue;
      auto& last = last_failures[job_name(table.runs()[row.run].record, *row.attempt)];
      last = std::max(last, row.attempt->time);
    }
  }
  last_failures.erase("");
  std::vector<std::string> jobs =
      texts_of(last_failures, [](const auto& job) { return job.first; });
  std::ranges::stable_sort(jobs, std::greater{},
                           [&](const std::string& job) { return last_failures[job]; });
  return jobs;
}

}  // namespace

std::string pair_headline(const AttemptTable& table, const LinkStanding& link,
                          std::uint64_t passes_to_clear) {
  const PairHistory& pair = link.pair;
  const std::string relapses =
      pair.relapses == 0 ? ""
                         : ", and the failure had come back " + count_of(pair.relapses, "time");
  std::string state;
  switch (pair.standing) {
    case Standing::failing:
      state =
          pair.regression ? "is failing together with other pairs, in a regression" : "is failing";
      if (pair.relapses > 0)
        state += ", and the failure has come back " + count_of(pair.relapses, "time");
      break;
    case Standing::suspect:
      state = fmt::format(
          "is passing again but still suspect, with {} of the {} passes in a row that it needs{}",
          link.streak ? link.streak->reached : pair.passes_in_a_row,
          link.streak ? link.streak->needed : passes_to_clear, relapses);
      break;
    case Standing::known_issue: state = "has a known issue"; break;
    case Standing::cleared:
      state = fmt::format("is passing again ({} in a row), cause not confirmed{}",
                          pair.passes_in_a_row, relapses);
      break;
    case Standing::replaced: state = "failed on a card that has since been replaced"; break;
    case Standing::clean: state = "has never failed"; break;
  }
  std::string headline =
      fmt::format("{} {}: {}.", link_name(table, link.link), state, failed_of(table, link));
  if (link.streak) {
    headline += fmt::format(
        " Between its first recovery and its last failure, it failed {} in {}. At that rate, it "
        "takes {} passes in a row to make luck less than 1% likely.",
        count_of(link.streak->turns.failed, "time"), link.streak->turns.total(),
        link.streak->needed);
  }
  return headline;
}

std::vector<std::string> pair_particulars(const AttemptTable& table, const LinkStanding& link) {
  const PairHistory& pair = link.pair;
  std::vector<std::string> cases;
  std::set<const KnownIssue*> issues;
  bool untimed = false;
  for (const FailedCase& failed : link.failed) {
    cases.push_back(table.cases()[failed.cell->workload]);
    if (failed.issue != nullptr) issues.insert(failed.issue);
    untimed |= std::ranges::any_of(failed.cell->rows, [](const Row& row) {
      return row.attempt->outcome == Outcome::pass && !row.attempt->time;
    });
  }
  std::string failures = time_phrase("on", pair.first_failure);
  if (time_phrase("on", pair.last_failure) != failures) {
    failures = fmt::format(", first{} and last{}", failures, time_phrase("on", pair.last_failure));
  }
  std::vector<std::string> sentences{
      fmt::format("It failed {}{}{}.", list_in_words(cases, 5), failures,
                  pair.last_pass ? "; its last pass was" + time_phrase("on", pair.last_pass) : "")};
  if (const std::vector<std::string> jobs = failed_jobs(table, link); !jobs.empty()) {
    sentences.push_back(fmt::format("{} failed: {}.",
                                    jobs.size() == 1 ? "The job that" : "The jobs that",
                                    short_list(jobs, 3)));
  }
  if (untimed && fails_check(pair.standing)) {
    sentences.emplace_back(
        "Passes with no recorded time may be older than the failure, so they do not clear it.");
  }
  // A command and each test in its output would all say the same.
  for (const FailedCase& failed : link.failed) {
    if (!fails_check(failed.standing)) continue;
    const std::vector<std::string> own = clearing_sentences(table, failed.clearing);
    sentences.insert(sentences.end(), own.begin(), own.end());
    if (!own.empty()) break;
  }
  for (const KnownIssue* issue : issues) {
    sentences.push_back(fmt::format("It is a known issue until {}{}.",
                                    to_the_minute(issue->expires),
                                    issue->note.empty() ? "" : ": " + issue->note));
  }
  return sentences;
}

std::string history_headline(const History& history) {
  std::vector<std::string> counts;
  for (const auto& [standing, word] : {std::pair{Standing::failing, "failing"},
                                       {Standing::suspect, "still suspect"},
                                       {Standing::known_issue, "with a known issue"},
                                       {Standing::cleared, "passing again"},
                                       {Standing::replaced, "on replaced cards"},
                                       {Standing::clean, "with no failure"}}) {
    PairCount count;
    for (const PairHistory& pair : history.pairs) {
      if (pair.standing == standing) count.add(pair.directed);
    }
    if (standing == Standing::clean) {
      for (const CleanPair& pair : history.clean_pairs) count.add(pair.directed);
    }
    if (count.total() > 0) counts.push_back(fmt::format("{} {}", count.text(), word));
  }
  return fmt::format("{} in {}{}{}{}{}.", count_of(history.attempts, "attempt"),
                     count_of(history.runs, "run"), time_phrase("from", history.first),
                     time_phrase("to", history.last), counts.empty() ? "" : ": ",
                     join(counts, ", "));
}

std::string known_issue_sentence(const KnownIssue& issue, bool met, bool fits_a_host,
                                 Timestamp now) {
  const bool expired = now > issue.expires;
  const std::string_view effect = !fits_a_host
                                      ? "it matches nothing, because it fits no host of these runs"
                                  : !met    ? "it matches nothing that is failing"
                                  : expired ? "its failures count again"
                                            : "its failures do not fail the check";
  return fmt::format("Known issue {} {} {}; {}.", issue.description(),
                     expired ? "expired on" : "is valid until", to_the_minute(issue.expires),
                     effect);
}

}  // namespace pairqual::diagnosis

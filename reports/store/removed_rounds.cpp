#include "reports/store/removed_rounds.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "base/text.hpp"
#include "matrix/history/chronology.hpp"

namespace pairqual {
namespace {

auto case_key(const CaseCounts& one) {
  return std::tie(one.initiator, one.target, one.directed, one.case_name);
}

bool adds_up(const RoundCounts& counts) {
  std::uint64_t left = counts.attempts;
  for (const CaseCounts& one : counts.cases) {
    for (const std::uint64_t part :
         {one.passed, one.failed, one.skipped, one.errors, one.not_applicable}) {
      if (part > left) return false;
      left -= part;
    }
  }
  return left == 0;
}

// Whether `part` is a copy of `whole`, perhaps taken before more rounds were added.
bool is_copy_of(const RoundCounts& part, const RoundCounts& whole) {
  const auto is_held = [&](const CaseCounts& one) {
    const auto same = std::ranges::lower_bound(whole.cases, case_key(one), {}, case_key);
    return same != whole.cases.end() && case_key(*same) == case_key(one) &&
           one.passed <= same->passed && one.failed <= same->failed;
  };
  return part.synthetic == whole.synthetic && part.runs <= whole.runs &&
         part.first >= whole.first && part.last <= whole.last &&
         std::ranges::all_of(part.cases, is_held);
}

// The flag that the counts cannot follow, or nothing.
std::string_view flag_against(const HistoryFilter& filter, const RoundCounts& counts) {
  if (!filter.labels.empty()) return "--label";
  if (!filter.hosts.empty()) return "--host";
  if (!filter.devices.empty()) return "--devices";
  if (!filter.cases.empty()) return "--case";
  return filter.since > counts.first ? "--since" : "";
}

void add_to_total(const RoundCounts& counts, RoundCounts& total) {
  total.runs += counts.runs;
  total.attempts += counts.attempts;
  if (counts.first && (!total.first || counts.first < total.first)) total.first = counts.first;
  total.last = std::max(total.last, counts.last);
}

std::string rounds_in_words(const RoundCounts& total) {
  return fmt::format(
      "{} with {}{}{}", count_of(total.runs, "round"), count_of(total.attempts, "attempt"),
      diagnosis::time_phrase("from", total.first), diagnosis::time_phrase("to", total.last));
}

}  // namespace

std::set<std::string> RemovedCounts::read_among(const std::filesystem::path& folder,
                                                std::span<const std::string> names) {
  std::set<std::string> counted;
  for (const std::string& name : names) {
    if (!name.starts_with(watch_prefix) || !name.ends_with(removed_rounds_suffix)) continue;
    try {
      RemovedRounds file = read_removed_rounds(folder / name);
      if (!std::ranges::all_of(file.counts, adds_up))
        throw InputError(fmt::format("{}: its counts do not add up", (folder / name).string()));
      for (RoundCounts& counts : file.counts) add(std::move(counts));
      counted.insert(file.leaving.begin(), file.leaving.end());
    } catch (const InputError& error) {
      problems_.push_back(fmt::format("left out the counts of removed rounds: {}", error.what()));
    }
  }
  // No such file can hide a run that is not a watcher's.
  std::erase_if(counted, [](const std::string& name) { return !name.starts_with(watch_prefix); });
  return counted;
}

void RemovedCounts::add(RoundCounts counts) {
  std::ranges::sort(counts.cases, {}, case_key);
  const auto holds_it = [&](const RoundCounts& known) { return is_copy_of(counts, known); };
  if (counts.runs == 0 || std::ranges::any_of(counts_, holds_it)) return;
  std::erase_if(counts_, [&](const RoundCounts& known) { return is_copy_of(known, counts); });
  counts_.push_back(std::move(counts));
}

std::vector<RoundCounts> RemovedCounts::choose(const HistoryFilter& filter,
                                               HistorySelection& selection) const {
  std::vector<std::string>& notes = selection.notes;
  notes.insert(notes.end(), problems_.begin(), problems_.end());
  std::vector<RoundCounts> chosen;
  RoundCounts used;
  RoundCounts left_out;
  std::string_view flag;
  for (const RoundCounts& counts : counts_) {
    if (selection.runs.empty() || counts.synthetic != selection.runs.front().record.synthetic ||
        filter.since > counts.last)
      continue;
    const std::string_view against = flag_against(filter, counts);
    add_to_total(counts, against.empty() ? used : left_out);
    if (against.empty()) {
      chosen.push_back(counts);
    } else {
      flag = against;
    }
  }
  if (used.runs > 0) {
    notes.push_back(fmt::format("watch has removed {}. They are in the counts, and in nothing else",
                                rounds_in_words(used)));
  }
  if (left_out.runs > 0) {
    notes.push_back(fmt::format(
        "watch has removed {}. Their counts are left out, because {} cannot select among them",
        rounds_in_words(left_out), flag));
  }
  return chosen;
}

}  // namespace pairqual

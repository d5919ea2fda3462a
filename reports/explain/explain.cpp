#include "reports/explain/explain.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"
#include "matrix/findings/summarize.hpp"
#include "matrix/topology/name_patterns.hpp"
#include "reports/text/text_layout.hpp"
#include "reports/text/wording.hpp"

namespace pairqual {
namespace {

using Names = std::vector<std::string>;
using Attempts = std::vector<const Attempt*>;

[[noreturn]] void refuse_unknown(std::string_view what, const std::string& name,
                                 const Names& valid) {
  throw InputError(
      fmt::format("this run has no {} '{}'{}; it has: {}", what, name,
                  did_you_mean(name, std::vector<std::string_view>{valid.begin(), valid.end()}),
                  valid.empty() ? "none" : short_list(valid, 32)));
}

// At most one device on each host.
std::set<std::string> devices_named(const Names& devices, const std::string& text) {
  if (text.empty()) return {devices.begin(), devices.end()};
  const DeviceName wanted = DeviceName::parse(text);
  std::map<std::string, Names> by_name;
  std::map<std::string, Names> by_number;
  for (const std::string& device : devices) {
    const DeviceName name = DeviceName::parse(device);
    if (!wanted.host.empty() && !host_matches(wanted.host, name.host)) continue;
    if (name.on_host() == wanted.on_host()) by_name[name.host].push_back(device);
    const auto number = to_number(wanted.on_host());
    if (number && name.number() == number) by_number[name.host].push_back(device);
  }
  std::set<std::string> matches;
  for (const auto& [host, found] : by_name.empty() ? by_number : by_name) {
    if (found.size() > 1) {
      throw InputError(fmt::format("'{}' could be any of {}; name one", text, join(found, ", ")));
    }
    matches.insert(found.front());
  }
  if (matches.empty()) refuse_unknown("device", text, devices);
  return matches;
}

void require_attempt(const StoredRun& run, const std::string& id) {
  if (std::ranges::find(run.attempts, AttemptId{id}, &Attempt::id) != run.attempts.end()) return;
  Names faults;
  for (const Attempt& attempt : run.attempts) {
    if (is_fault(attempt)) faults.push_back(attempt.id);
  }
  refuse_unknown("failed attempt", id, faults);
}

Attempts select(const StoredRun& run, const Summary& summary, const FaultSelection& wanted) {
  const std::set<std::string> from = devices_named(summary.devices, wanted.from);
  const std::set<std::string> to = devices_named(summary.devices, wanted.to);
  if (!wanted.case_name.empty() && std::ranges::count(summary.cases, wanted.case_name) == 0 &&
      std::ranges::count(run.attempts, Interned{wanted.case_name}, &Attempt::case_name) == 0) {
    refuse_unknown("case", wanted.case_name, summary.cases);
  }
  if (!wanted.attempt.empty()) require_attempt(run, wanted.attempt);
  const bool any_pair = wanted.from.empty() && wanted.to.empty();
  Attempts selected;
  for (const Attempt& attempt : run.attempts) {
    const bool forward = from.contains(attempt.initiator) && to.contains(attempt.target);
    const bool backward = from.contains(attempt.target) && to.contains(attempt.initiator);
    if ((any_pair || forward || (backward && !attempt.directed)) &&
        (wanted.case_name.empty() || attempt.case_name == wanted.case_name) &&
        (wanted.attempt.empty() || attempt.id.str() == wanted.attempt)) {
      selected.push_back(&attempt);
    }
  }
  return selected;
}

std::string no_fault(const Summary& summary, const Attempts& selected, std::size_t width) {
  std::map<Outcome, std::uint64_t> outcomes;
  for (const Attempt* attempt : selected) ++outcomes[attempt->outcome];
  Names counts;
  for (const auto& [outcome, count] : outcomes) {
    counts.push_back(fmt::format("{} {}", count, name_of(outcome)));
  }
  std::string text = summary.synthetic ? paragraph("", synthetic_notice, width) : "";
  text += paragraph("",
                    selected.empty()
                        ? "No attempt matches: this was not tested."
                        : fmt::format("No fault to explain among {}: {}.",
                                      count_of(selected.size(), "attempt"), join(counts, ", ")),
                    width);
  text +=
      paragraph("The whole run: ",
                fmt::format("{}, {}", heading_of(summary.verdict), verdict_detail(summary)), width);
  for (const std::string& reason : summary.incomplete_reasons) {
    text += paragraph("  - ", reason, width);
  }
  return text;
}

bool concerns(const Finding& finding, const Attempt& attempt) {
  const auto names = [&](const std::string& device) {
    return std::ranges::count(finding.devices, device) > 0;
  };
  switch (finding.kind) {
    case FindingKind::fabric:
    case FindingKind::workload:
      return std::ranges::count(finding.cases, attempt.case_name.str()) > 0;
    case FindingKind::pair: return names(attempt.initiator) && names(attempt.target);
    case FindingKind::path:
      return names(attempt.initiator) && names(attempt.target) &&
             (!attempt.directed || finding.devices.front() == attempt.initiator);
    case FindingKind::initiator:
      return names(attempt.initiator) || (!attempt.directed && names(attempt.target));
    case FindingKind::target:
      return names(attempt.target) || (!attempt.directed && names(attempt.initiator));
    default: return names(attempt.initiator) || names(attempt.target);
  }
}

std::string findings_about(const Summary& summary, const Attempt& attempt,
                           const RenderOptions& options) {
  std::string text;
  for (Finding finding : summary.findings) {
    if (!concerns(finding, attempt)) continue;
    // The story above is that evidence.
    finding.evidence.clear();
    finding.first_fault.clear();
    text += finding_text(finding, options);
  }
  return text.empty() ? "" : "\nWhat the whole run shows about these devices\n" + text;
}

std::string other_faults(const Attempts& others, std::size_t width) {
  constexpr std::size_t max_listed = 12;
  if (others.empty()) return "";
  std::string text =
      fmt::format("\n{}; --attempt ID explains one\n", count_of(others.size(), "other fault"));
  // One from each pair comes first, so that a pair's repeats cannot crowd out another pair.
  Attempts listed;
  Attempts repeats;
  std::set<std::pair<std::string_view, std::string_view>> pairs;
  for (const Attempt* attempt : others) {
    const bool first = pairs.emplace(attempt->initiator, attempt->target).second;
    (first ? listed : repeats).push_back(attempt);
  }
  listed.insert(listed.end(), repeats.begin(), repeats.end());
  listed.resize(std::min(listed.size(), max_listed));
  for (const Attempt* attempt : listed) {
    text += paragraph(
        fmt::format("  {}  ", one_line(attempt->id.str())),
        fmt::format("{} {}: {}", attempt->case_name, pair_name(*attempt),
                    attempt->fault ? name_of(*attempt->fault) : name_of(attempt->outcome)),
        width);
  }
  if (others.size() > listed.size()) {
    text += fmt::format("  and {} more; use --from or --to or --case to see fewer\n",
                        others.size() - listed.size());
  }
  return text;
}

}  // namespace

bool is_fault(const Attempt& attempt) {
  return attempt.outcome == Outcome::fail || attempt.outcome == Outcome::error;
}

bool faulted_before(const Attempt& attempt, const Attempt& other) {
  const auto order = [](const Attempt& one) {
    const auto length = std::chrono::duration_cast<Timestamp::duration>(one.seconds);
    return std::pair{one.outcome != Outcome::fail,
                     one.time ? *one.time + length : Timestamp::max()};
  };
  return order(attempt) < order(other);
}

std::string explain(const StoredRun& run, const FaultSelection& selection,
                    const RenderOptions& options) {
  const Summary summary = summarize({&run, 1});
  const Attempts selected = select(run, summary, selection);
  std::string notes;
  for (const std::string& note : run.notes) notes += paragraph("note: ", note, options.width);
  Attempts faults = selected;
  std::erase_if(faults, [](const Attempt* attempt) { return !is_fault(*attempt); });
  if (faults.empty()) return notes + no_fault(summary, selected, options.width);
  std::ranges::stable_sort(faults, [](const Attempt* left, const Attempt* right) {
    return faulted_before(*left, *right);
  });
  // A program's launch and its failed tests are one fault.
  std::set<std::string_view> files;
  std::erase_if(faults, [&](const Attempt* attempt) {
    return !attempt->evidence.empty() && !files.insert(attempt->evidence).second;
  });
  const Attempt& first = *faults.front();
  faults.erase(faults.begin());
  return notes + story_text(tell_fault(run, first), options.width) +
         findings_about(summary, first, options) + other_faults(faults, options.width);
}

}  // namespace pairqual

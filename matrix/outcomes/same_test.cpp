#include "matrix/outcomes/same_test.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <unordered_set>

#include "base/errors.hpp"
#include "base/text.hpp"

namespace pairqual::diagnosis {
namespace {

std::string_view text_under(const Workload::Texts& texts, const std::string& name) {
  const auto found = texts.find(name);
  return found == texts.end() ? std::string_view{} : found->second;
}

std::optional<double> number_setting(const RunRecord& run, const std::string& name) {
  const std::string_view text = text_under(run.settings, name);
  double number = 0;
  const auto result = std::from_chars(text.data(), text.data() + text.size(), number);
  return result.ec == std::errc{} ? std::optional{number} : std::nullopt;
}

Seconds command_timeout(const RunRecord& run) {
  constexpr Seconds first_default{300};
  const std::string_view text = text_under(run.settings, "timeout");
  try {
    return text.empty() ? first_default : parse_duration(text);
  } catch (const InputError&) {
    return first_default;
  }
}

// Or an empty one, for an imported result.
const Workload& stored_workload(const TestedAs& tested) {
  static const Workload unknown;
  const auto found = std::ranges::find(tested.run.workloads, tested.digest, &Workload::digest);
  return found == tested.run.workloads.end() ? unknown : *found;
}

bool is_named_command(const TestedAs& tested) {
  const Workload& workload = stored_workload(tested);
  return tested.run.made_by("exec") && !workload.digest.empty() &&
         !workload.parts.contains("command");
}

// All that an earlier release stored of a case file's steps.
bool move_the_same(const Attempt* one, const Attempt* other) {
  return one == nullptr || other == nullptr || one->op.empty() || other->op.empty() ||
         (one->op == other->op && one->bytes == other->bytes);
}

// Long commands are shown from near the place where they part.
std::string shown_beside(std::string_view value, std::string_view other) {
  constexpr std::size_t longest = 100;
  constexpr std::size_t lead = 20;
  if (value.empty()) return "not set";
  const std::size_t common = std::ranges::mismatch(value, other).in1 - value.begin();
  const std::size_t start = value.size() > longest && common > lead ? common - lead : 0;
  return fmt::format("\"{}{}{}\"", start > 0 ? "..." : "", valid_utf8(value.substr(start, longest)),
                     value.size() - start > longest ? "..." : "");
}

void add_differences(const Workload::Texts& before, const Workload::Texts& after,
                     std::string_view dashes, std::vector<std::string>& phrases) {
  Workload::Texts both = before;
  both.insert(after.begin(), after.end());
  for (const auto& entry : both) {
    const std::string& name = entry.first;
    const std::string_view was = text_under(before, name);
    const std::string_view is = text_under(after, name);
    if (was == is) continue;
    if (name == "steps") {
      phrases.emplace_back("the case's steps differ");
    } else if (name == "command" && is.empty() != was.empty()) {
      phrases.emplace_back("only one of the commands has --name");
    } else {
      phrases.push_back(fmt::format("{}{} was {}, and is now {}",
                                    name == "command" ? "the " : dashes, name,
                                    shown_beside(was, is), shown_beside(is, was)));
    }
  }
}

}  // namespace

bool is_same_workload(const TestedAs& earlier, const TestedAs& later) {
  // Of an imported result, only the name is known.
  if (earlier.digest == later.digest || earlier.run.is_imported()) return true;
  const Workload& was = stored_workload(earlier);
  const Workload& is = stored_workload(later);
  if (was.digest.empty() || is.digest.empty()) return false;
  if (is_named_command(later)) return was.filter == is.filter;
  return (was.digest == is.earlier_digest || was.earlier_digest == is.digest) &&
         move_the_same(earlier.attempt, later.attempt);
}

std::string workload_difference(const TestedAs& earlier, const TestedAs& later) {
  if (later.run.is_imported()) return "an imported result does not say which command ran";
  const Workload& was = stored_workload(earlier);
  const Workload& is = stored_workload(later);
  if (was.digest.empty() || is.digest.empty())
    return fmt::format("it was {}, and is now {}", earlier.digest, later.digest);
  std::vector<std::string> phrases;
  if (!is_named_command(later)) add_differences(was.parts, is.parts, "--", phrases);
  add_differences(was.filter, is.filter, "", phrases);
  std::string text = join(phrases, "; ");
  if (is.parts.contains("command") && was.filter == is.filter &&
      !later.run.settings.contains("name")) {
    text += fmt::format(
        ". If the two commands are one test, add {} to later runs",
        (is.case_name.starts_with("-") ? "--name=" : "--name ") + shell_word(is.case_name));
  }
  return text;
}

bool is_flaky(const AttemptTable& table, const Cell& cell) {
  std::unordered_set<Interned> tried;
  for (const Row& failure : cell.rows) {
    if (failure.attempt->outcome != Outcome::fail ||
        !tried.insert(failure.attempt->workload).second)
      continue;
    if (std::ranges::any_of(cell.rows, [&](const Row& row) {
          return row.attempt->outcome == Outcome::pass &&
                 (row.run < failure.run || is_same_workload({table, failure}, {table, row}));
        })) {
      return true;
    }
  }
  return false;
}

Interned last_measured_workload(const Cell& cell) {
  const auto last = std::find_if(cell.rows.rbegin(), cell.rows.rend(), [](const Row& row) {
    return row.attempt->purpose == Purpose::planned && (row.attempt->gbps || row.attempt->latency);
  });
  return last == cell.rows.rend() ? Interned{} : last->attempt->workload;
}

MissedLimits::MissedLimits(const TestedAs& failure) {
  const Attempt& attempt = *failure.attempt;
  if (attempt.fault == FaultKind::slow) {
    const auto gbps = number_setting(failure.run, "min-gbps");
    const auto latency = number_setting(failure.run, "max-latency-us");
    if (attempt.gbps && gbps) min_gbps_ = *gbps;
    if (attempt.latency && latency) max_latency_us_ = *latency;
    // With no limit on record, a pass must at least be faster.
    if (attempt.gbps && !gbps && !latency) min_gbps_ = std::nextafter(*attempt.gbps, unlimited);
  } else if (attempt.fault == FaultKind::hang && failure.run.made_by("exec")) {
    timeout_ = command_timeout(failure.run);
  } else if (attempt.fault == FaultKind::command) {
    fault_pattern_ = text_under(failure.run.settings, "fault-pattern");
  }
}

bool MissedLimits::met_by(const TestedAs& pass) const {
  const Attempt& attempt = *pass.attempt;
  if (attempt.gbps.value_or(0) < min_gbps_) return false;
  if ((attempt.latency ? attempt.latency->p50_us : unlimited) > max_latency_us_) return false;
  // An attempt's seconds also hold its server's start and the clean-up.
  if (attempt.seconds > timeout_ && command_timeout(pass.run) > timeout_) return false;
  if (fault_pattern_.empty()) return true;
  const std::string_view pattern = text_under(pass.run.settings, "fault-pattern");
  return pattern == fault_pattern_ || (!pattern.empty() && is_named_command(pass));
}

bool MissedLimits::include(const MissedLimits& others) const {
  return min_gbps_ >= others.min_gbps_ && max_latency_us_ <= others.max_latency_us_ &&
         timeout_ <= others.timeout_ &&
         (others.fault_pattern_.empty() || others.fault_pattern_ == fault_pattern_);
}

std::string MissedLimits::text() const {
  std::vector<std::string> flags;
  if (min_gbps_ > 0) flags.push_back(fmt::format("--min-gbps {:g}", min_gbps_));
  if (max_latency_us_ < unlimited)
    flags.push_back(fmt::format("--max-latency-us {:g}", max_latency_us_));
  if (timeout_.count() < unlimited)
    flags.push_back(fmt::format("--timeout {:g}s", timeout_.count()));
  if (!fault_pattern_.empty()) flags.push_back("--fault-pattern " + shell_word(fault_pattern_));
  return join(flags, " and ");
}

}  // namespace pairqual::diagnosis

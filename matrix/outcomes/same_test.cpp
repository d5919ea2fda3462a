#include "matrix/outcomes/same_test.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "base/errors.hpp"
#include "base/sorted.hpp"
#include "base/text.hpp"
#include "matrix/records/run_backend.hpp"
#include "matrix/topology/cards.hpp"

namespace pairqual::diagnosis {
namespace {

std::string_view text_under(const Workload::Texts& texts, const std::string& name) {
  const auto found = texts.find(name);
  return found == texts.end() ? std::string_view{} : found->second;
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

// The Ascend recipe of release aae87a9 took the order of its card list for a direction. Gives the
// parts as today's recipe spells them, or nothing for any other command.
std::optional<Workload::Texts> with_rising_cards(const Workload& workload) {
  constexpr std::string_view start = "env ASCEND_RT_VISIBLE_DEVICES={initiator},{target} ";
  const std::string_view command = text_under(workload.parts, "command");
  if (!command.starts_with(start)) return std::nullopt;
  Workload::Texts parts = workload.parts;
  parts["command"] =
      fmt::format("env ASCEND_RT_VISIBLE_DEVICES={{cards}} {}", command.substr(start.size()));
  return parts;
}

// All that an earlier release stored of a case file's steps.
bool move_the_same(const Attempt* one, const Attempt* other) {
  return one == nullptr || other == nullptr || one->op.empty() || other->op.empty() ||
         (one->op == other->op && one->bytes == other->bytes);
}

// The digest of an imported result does not hold its size.
bool sizes_differ(const TestedAs& earlier, const TestedAs& later) {
  return earlier.attempt != nullptr && later.attempt != nullptr && earlier.attempt->bytes > 0 &&
         later.attempt->bytes > 0 && earlier.attempt->bytes != later.attempt->bytes &&
         earlier.run.is_imported();
}

// A program reaches a device's peers in its own ways, even if its test has a name of the catalogue.
bool only_one_lacks_queue_pairs(const TestedAs& earlier, const TestedAs& later) {
  return earlier.run.made_by("run") != later.run.made_by("run") &&
         uses_queue_pairs(earlier.run) != uses_queue_pairs(later.run);
}

// A release that stored no folder stored no test filter. What its output shows of one may also
// have been set by the command itself, so a later run with none will do too.
bool filter_is_unrecorded(const TestedAs& tested) {
  return tested.run.folder.empty();
}

bool filters_agree(const TestedAs& earlier, const TestedAs& later) {
  const Workload::Texts& filter = stored_workload(later).filter;
  return stored_workload(earlier).filter == filter ||
         (filter_is_unrecorded(earlier) && filter.empty());
}

std::string_view bandwidth_unit(const RunRecord& run) {
  const std::string_view unit = text_under(run.settings, "bandwidth-unit");
  return unit.empty() ? "Gb/s" : unit;
}

// In one word, because the pattern may begin with a dash.
std::string replacing_flag(std::string_view pattern) {
  return fmt::format("--replaces-pattern={}", pattern);
}

bool says_it_replaces(const RunRecord& run, std::string_view pattern) {
  const std::span flags{run.command.begin(), std::ranges::find(run.command, "--")};
  const auto is_it = [&](const std::string& flag, const std::string& value) {
    return flag == "--replaces-pattern" && value == pattern;
  };
  return std::ranges::adjacent_find(flags, is_it) != flags.end() ||
         contains(flags, replacing_flag(pattern));
}

// Whether `wider` is `pattern` with more alternatives before it or after it.
bool adds_alternatives(std::string_view wider, std::string_view pattern) {
  return wider.starts_with(fmt::format("{}|", pattern)) ||
         (wider.ends_with(fmt::format("|{}", pattern)) &&
          !wider.ends_with(fmt::format("\\|{}", pattern)));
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

bool uses_other_gpus(const Attempt* earlier, const Attempt* later) {
  if (earlier == nullptr || later == nullptr || !earlier->extras->gpus || !later->extras->gpus)
    return false;
  const auto is_at = [&](End was, End is) {
    return PerEnd<Interned>{earlier->initiator, earlier->target}[was] ==
           PerEnd<Interned>{later->initiator, later->target}[is];
  };
  // An attempt with no direction may name its ends in either order.
  const End first = is_at(End::initiator, End::initiator) ? End::initiator : End::target;
  return is_at(End::initiator, first) && is_at(End::target, other(first)) &&
         (earlier->extras->gpus->initiator.pci_address !=
              (*later->extras->gpus)[first].pci_address ||
          earlier->extras->gpus->target.pci_address !=
              (*later->extras->gpus)[other(first)].pci_address);
}

bool is_same_workload(const TestedAs& earlier, const TestedAs& later) {
  if (sizes_differ(earlier, later) || uses_other_gpus(earlier.attempt, later.attempt)) return false;
  if (only_one_lacks_queue_pairs(earlier, later)) return false;
  // Of an imported result, nothing else is known but the name.
  if (earlier.digest == later.digest || earlier.run.is_imported()) return true;
  const Workload& was = stored_workload(earlier);
  const Workload& is = stored_workload(later);
  if (was.digest.empty() || is.digest.empty() || !filters_agree(earlier, later)) return false;
  if (is_named_command(later))
    return !is.name_is_ambiguous || is.named_parts == was.parts || is_named_command(earlier);
  if (with_rising_cards(was) == is.parts) return true;
  const Interned digest = was.filter == is.filter ? was.digest : was.unfiltered_digest();
  return (digest == is.digest || digest == is.earlier_digest || was.earlier_digest == is.digest) &&
         move_the_same(earlier.attempt, later.attempt);
}

bool orders_cards_by_direction(const TestedAs& tested) {
  return with_rising_cards(stored_workload(tested)).has_value();
}

std::string workload_difference(const TestedAs& earlier, const TestedAs& later) {
  if (sizes_differ(earlier, later)) {
    return fmt::format("the size was {} bytes, and is now {}", earlier.attempt->bytes,
                       later.attempt->bytes);
  }
  if (earlier.digest == later.digest && uses_other_gpus(earlier.attempt, later.attempt))
    return "the buffers are now on another GPU, so the job must have had other cards";
  if (only_one_lacks_queue_pairs(earlier, later))
    return copies_between_cards(earlier.run) || copies_between_cards(later.run)
               ? "pairqual's copies between cards do not test what another program does on them"
               : "pairqual's cases on that backend do not test what another program does on the "
                 "devices";
  if (later.run.is_imported()) return "an imported result does not say which command ran";
  const Workload& was = stored_workload(earlier);
  const Workload& is = stored_workload(later);
  if (was.digest.empty() || is.digest.empty())
    return fmt::format("it was {}, and is now {}", earlier.digest, later.digest);
  const bool named = is_named_command(later);
  const bool ambiguous = is.name_is_ambiguous && was.parts.contains("command");
  std::vector<std::string> phrases;
  if (!named || ambiguous)
    add_differences(was.parts, named ? is.named_parts : is.parts, "--", phrases);
  if (!filters_agree(earlier, later)) {
    if (filter_is_unrecorded(earlier) && was.filter.empty()) {
      phrases.push_back(fmt::format(
          "an older release did not record the test filter, so only a run without {} counts",
          is.filter.begin()->first));
    } else {
      add_differences(was.filter, is.filter, "", phrases);
    }
    return join(phrases, "; ");
  }
  std::string text = join(phrases, "; ");
  if (ambiguous) {
    text += ". Several commands of this name failed or did not finish, so each must run again";
  } else if (is.parts.contains("command") && !later.run.settings.contains("name")) {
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

MissedLimits::MissedLimits(const TestedAs& earlier) {
  const RunRecord& run = earlier.run;
  const Attempt* const attempt = earlier.attempt;
  const bool knows_rate = attempt != nullptr && attempt->extras->limits;
  const auto limit = [&](const std::string& flag, RateLimit& for_later) {
    const RateLimit given = RateLimit::stored(text_under(run.settings, flag));
    if (!knows_rate && given.depends_on_rate()) for_later = given;
    return given.at(knows_rate ? attempt->extras->limits->rate_gbps : std::nullopt);
  };
  const auto gbps = limit("min-gbps", gbps_by_rate_);
  const auto latency = limit("max-latency-us", latency_by_rate_);
  was_slow_ = attempt != nullptr && attempt->fault == FaultKind::slow &&
              (attempt->gbps || attempt->latency);
  if (gbps && (!was_slow_ || attempt->gbps)) min_gbps_ = *gbps;
  if (latency && (!was_slow_ || attempt->latency)) max_latency_us_ = *latency;
  // With no limit on record, a pass must at least be faster.
  if (was_slow_ && attempt->gbps && !gbps && !latency)
    min_gbps_ = std::nextafter(*attempt->gbps, unlimited);
  if (!run.made_by("exec")) return;
  if (attempt != nullptr && attempt->fault == FaultKind::hang) timeout_ = command_timeout(run);
  for (const std::string_view flag :
       {"fault-pattern", "pass-pattern", "skip-pattern", "bandwidth-pattern", "latency-pattern",
        "server-pass-pattern"}) {
    const std::string_view text = text_under(run.settings, std::string{flag});
    if (!text.empty())
      patterns_.push_back({flag, text, flag == "bandwidth-pattern" ? bandwidth_unit(run) : ""});
  }
}

bool MissedLimits::Pattern::is_kept_by(const RunRecord& run) const {
  const std::string_view now = text_under(run.settings, std::string{flag});
  if (now == text && (unit.empty() || unit == bandwidth_unit(run))) return true;
  const bool finds_problems = flag == "fault-pattern" || flag == "skip-pattern";
  return (finds_problems && adds_alternatives(now, text)) || says_it_replaces(run, text);
}

// Only an attempt that was itself held to limits by rate knows the rate of its ports.
std::vector<std::string> MissedLimits::unmet_by_rate(const TestedAs* later) const {
  bool too_slow = static_cast<bool>(gbps_by_rate_);
  bool too_late = static_cast<bool>(latency_by_rate_);
  if (later != nullptr && (too_slow || too_late)) {
    const Attempt& attempt = *later->attempt;
    const bool judged = attempt.outcome == Outcome::pass && !attempt.load_round;
    const std::optional<double> rate =
        attempt.extras->limits ? attempt.extras->limits->rate_gbps : std::nullopt;
    too_slow =
        too_slow && judged && attempt.gbps && (!rate || attempt.gbps < gbps_by_rate_.at(rate));
    too_late = too_late && judged && attempt.latency &&
               (!rate || attempt.latency->p50_us > latency_by_rate_.at(rate).value_or(unlimited));
  }
  std::vector<std::string> flags;
  if (too_slow) flags.emplace_back("--min-gbps for the rate of its ports");
  if (too_late) flags.emplace_back("--max-latency-us for the rate of its ports");
  return flags;
}

std::vector<std::string> MissedLimits::unmet(const TestedAs* later) const {
  bool too_slow = true;
  bool too_late = true;
  bool too_long = true;
  if (later != nullptr) {
    const Attempt& attempt = *later->attempt;
    // A run holds no result under load to these limits either.
    const bool judged = attempt.outcome == Outcome::pass && !attempt.load_round;
    too_slow = judged && (attempt.gbps ? *attempt.gbps < min_gbps_ : was_slow_);
    too_late = judged && (attempt.latency ? attempt.latency->p50_us > max_latency_us_ : was_slow_);
    // An attempt's seconds also hold its server's start and the clean-up.
    too_long = attempt.seconds > timeout_ && command_timeout(later->run) > timeout_;
  }
  std::vector<std::string> flags = unmet_by_rate(later);
  if (too_slow && min_gbps_ > 0) flags.push_back(fmt::format("--min-gbps {:g}", min_gbps_));
  if (too_late && max_latency_us_ < unlimited)
    flags.push_back(fmt::format("--max-latency-us {:g}", max_latency_us_));
  if (too_long && timeout_.count() < unlimited)
    flags.push_back(fmt::format("--timeout {:g}s", timeout_.count()));
  for (const Pattern& pattern : patterns_) {
    if (later != nullptr && pattern.is_kept_by(later->run)) continue;
    flags.push_back(fmt::format("--{} {}{}{}", pattern.flag, shell_word(pattern.text),
                                pattern.unit.empty() ? "" : " in ", pattern.unit));
  }
  return flags;
}

bool MissedLimits::include(const MissedLimits& others) const {
  return min_gbps_ >= others.min_gbps_ && max_latency_us_ <= others.max_latency_us_ &&
         (!others.gbps_by_rate_ || gbps_by_rate_ == others.gbps_by_rate_) &&
         (!others.latency_by_rate_ || latency_by_rate_ == others.latency_by_rate_) &&
         (was_slow_ || !others.was_slow_) && timeout_ <= others.timeout_ &&
         std::ranges::all_of(others.patterns_,
                             [&](const Pattern& pattern) { return contains(patterns_, pattern); });
}

std::string MissedLimits::text(const TestedAs* later) const {
  return join(unmet(later), " and ");
}

std::string MissedLimits::way_out(const TestedAs& later) const {
  std::vector<std::string> flags;
  for (const Pattern& pattern : patterns_) {
    if (!pattern.is_kept_by(later.run)) add_once(flags, shell_word(replacing_flag(pattern.text)));
  }
  if (flags.empty() || !later.run.made_by("exec")) return {};
  return fmt::format("If you changed that on purpose, add {} to later runs", join(flags, " "));
}

}  // namespace pairqual::diagnosis

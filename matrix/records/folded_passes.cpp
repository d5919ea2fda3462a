#include "matrix/records/folded_passes.hpp"

#include <algorithm>
#include <utility>

#include "matrix/records/run_record.hpp"

namespace pairqual {
namespace {

constexpr std::uint64_t latest_time = (std::uint64_t{1} << 48U) - 1;  // nearly nine years

// The analysis finds nothing in such an attempt but that it passed, and that it lost no packet.
bool is_plain_pass(const Attempt& attempt) {
  return attempt.outcome == Outcome::pass && attempt.purpose == Purpose::planned &&
         attempt.directed && attempt.time && attempt.weight == 1 && !attempt.gbps &&
         !attempt.latency && attempt.retransmissions.value_or(0) == 0 &&
         attempt.extras->queues.empty() && attempt.extras->link_flaps.empty() &&
         !attempt.failed_end && !attempt.fault && !attempt.reason_code && !attempt.load_round &&
         attempt.variant.empty() && attempt.evidence.empty();
}

}  // namespace

FoldedPasses::FoldedPasses(const RunRecord& record) {
  const Plan& plan = record.plan;
  const auto is_variant_or_part = [](const std::string& name) {
    return name.find_first_of("[/") != std::string::npos;
  };
  if (record.names_labels() || !plan.load.empty() || plan.devices.size() > UINT16_MAX ||
      std::ranges::any_of(plan.cases, is_variant_or_part))
    return;
  devices_.assign(plan.devices.begin(), plan.devices.end());
  device_indexes_ = NamePositions{plan.devices};
  for (const std::string& name : plan.cases) {
    if (name != device_check_case) shapes_by_case_[Interned{name}.number()];
  }
}

bool FoldedPasses::add(const Attempt& attempt, std::size_t position) {
  const auto initiator = device_indexes_.find(attempt.initiator);
  const auto target = device_indexes_.find(attempt.target);
  if (!initiator || !target || !is_plain_pass(attempt) || size() == INT32_MAX) return false;
  if (passes_.empty()) earliest_ = *attempt.time - Timestamp::duration{latest_time / 2};
  const auto time = static_cast<std::uint64_t>((*attempt.time - earliest_).count());
  const auto shape = time <= latest_time ? find_or_add_shape(attempt) : std::nullopt;
  if (!shape) return false;
  if (stretches_.empty() || stretches_.back().position != position)
    stretches_.push_back({size(), position});
  passes_.push_back({.time = time & latest_time,
                     .shape = *shape,
                     .seconds = attempt.seconds,
                     .id_digits = attempt.id.digits(),
                     .initiator = static_cast<std::uint16_t>(*initiator),
                     .target = static_cast<std::uint16_t>(*target)});
  return true;
}

std::optional<std::uint16_t> FoldedPasses::find_or_add_shape(Attempt attempt) {
  const auto of_case = shapes_by_case_.find(attempt.case_name.number());
  if (of_case == shapes_by_case_.end()) return std::nullopt;
  attempt.id = attempt.id.with_digits(AttemptId{}.digits());
  attempt.time.reset();
  attempt.seconds = {};
  attempt.initiator = attempt.target = {};
  std::vector<std::uint16_t>& known = of_case->second;
  // Each repetition has shapes of its own, so only the latest are likely.
  constexpr std::ptrdiff_t longest_search = 64;
  const auto last = known.rbegin() + std::min(std::ssize(known), longest_search);
  const auto found = std::find_if(known.rbegin(), last,
                                  [&](std::uint16_t shape) { return shapes_[shape] == attempt; });
  if (found != last) return *found;
  if (shapes_.size() > UINT16_MAX) return std::nullopt;
  shapes_.push_back(std::move(attempt));
  return known.emplace_back(static_cast<std::uint16_t>(shapes_.size() - 1));
}

std::size_t FoldedPasses::position_of(std::uint32_t pass) const {
  return std::prev(std::ranges::upper_bound(stretches_, pass, {}, &Stretch::first))->position;
}

Attempt FoldedPasses::attempt(std::uint32_t pass) const {
  Attempt attempt = shapes_[shape_of(pass)];
  fill(pass, attempt);
  return attempt;
}

void FoldedPasses::fill(std::uint32_t pass, Attempt& attempt) const {
  const Pass& own = passes_[pass];
  attempt.id = attempt.id.with_digits(own.id_digits);
  attempt.time = time_of(pass);
  attempt.seconds = own.seconds;
  attempt.initiator = devices_[own.initiator];
  attempt.target = devices_[own.target];
}

void fold_passes(StoredRun& run) {
  if (!has_distinct_ids(run)) return;
  run.folded = FoldedPasses{run.record};
  std::size_t kept = 0;
  for (std::size_t at = 0; at < run.attempts.size(); ++at) {
    if (run.folded.add(run.attempts[at], kept)) continue;
    if (kept != at) run.attempts[kept] = std::move(run.attempts[at]);
    ++kept;
  }
  run.attempts.resize(kept);
}

void unfold_passes(StoredRun& run) {
  const FoldedPasses folded = std::exchange(run.folded, {});
  std::vector<Attempt>& attempts = run.attempts;
  // In place and from the end, since a copy would need the memory of the others twice.
  std::size_t whole = attempts.size();
  attempts.resize(whole + folded.size());
  for (std::uint32_t left = folded.size(); left > 0; --left) {
    for (const std::size_t before = folded.position_of(left - 1); whole > before; --whole)
      attempts[whole - 1 + left] = std::move(attempts[whole - 1]);
    attempts[whole + left - 1] = folded.attempt(left - 1);
  }
}

bool has_distinct_ids(const StoredRun& run) {
  std::vector<std::uint64_t> ids;
  ids.reserve(run.attempts.size() + run.folded.size());
  for_each_attempt(run, [&](const Attempt& attempt) { ids.push_back(attempt.id.key()); });
  std::ranges::sort(ids);
  return std::ranges::adjacent_find(ids) == ids.end();
}

void for_each_attempt(const StoredRun& run, const std::function<void(const Attempt&)>& visit) {
  const FoldedPasses& folded = run.folded;
  std::vector<Attempt> by_shape = folded.shapes();
  std::size_t next = 0;
  for (std::uint32_t pass = 0; pass < folded.size(); ++pass) {
    for (const std::size_t before = folded.position_of(pass); next < before; ++next)
      visit(run.attempts[next]);
    Attempt& attempt = by_shape[folded.shape_of(pass)];
    folded.fill(pass, attempt);
    visit(attempt);
  }
  for (; next < run.attempts.size(); ++next) visit(run.attempts[next]);
}

}  // namespace pairqual

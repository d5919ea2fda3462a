#include <algorithm>

#include "base/sorted.hpp"
#include "matrix/outcomes/health.hpp"

namespace pairqual::diagnosis {

PlanAudit::PlanAudit(const AttemptTable& table) : table_{table} {
  for (const StoredRun& run : table.runs()) {
    std::vector<Slot> filled = filled_slots(run);
    find_gaps(run.record.plan, filled);
    find_load_gaps(run.record.plan, filled);
    const bool skipped = std::ranges::count(run.attempts, Outcome::skip, &Attempt::outcome) > 0;
    filled_.push_back(skipped ? std::move(filled) : std::vector<Slot>{});
  }
  if (!std::ranges::is_sorted(open_pairs_, {}, &OpenPair::pair))
    std::ranges::sort(open_pairs_, {}, &OpenPair::pair);
  for (const OpenPair& open : open_pairs_) {
    if (unfinished_.empty() || unfinished_.back() != open.pair) unfinished_.push_back(open.pair);
  }
}

std::vector<PlanGap> PlanAudit::gaps_of(Pair pair) const {
  std::vector<PlanGap> gaps;
  for (const OpenPair& open : with_key(open_pairs_, &OpenPair::pair, pair))
    gaps.insert(gaps.end(), open.gaps->begin(), open.gaps->end());
  return gaps;
}

bool PlanAudit::is_still_needed(const Row& skip) const {
  return skip.attempt->purpose == Purpose::planned &&
         !std::ranges::binary_search(filled_[skip.run],
                                     Slot{skip.pair, skip.workload, skip.attempt->repetition});
}

std::vector<PlanAudit::Slot> PlanAudit::filled_slots(const StoredRun& run) const {
  std::vector<Slot> slots;
  if (!run.record.plan.has_cases()) return slots;
  const Interned check{device_check_case};
  slots.reserve(run.attempts.size() + run.folded.size());
  for_each_attempt(run, [&](const Attempt& attempt) {
    const bool ended = attempt.outcome != Outcome::skip && attempt.outcome != Outcome::error;
    if (!ended || attempt.purpose != Purpose::planned || attempt.case_name == check) return;
    const auto pair = table_.find_pair(attempt.initiator, attempt.target);
    const auto workload = table_.find_case(attempt.case_name);
    if (!pair || !workload) return;
    slots.push_back({*pair, *workload, attempt.repetition});
    // Under load the reverse is in another round, whose data goes the other way.
    if (!attempt.directed && !attempt.load_round)
      slots.push_back({reversed(*pair), *workload, attempt.repetition});
  });
  sort_unique(slots);
  return slots;
}

void PlanAudit::find_gaps(const Plan& plan, const std::vector<Slot>& filled) {
  const std::vector<DeviceIndex> devices = table_.devices_of(plan);
  std::vector<CaseIndex> cases;
  for (const std::string& name : plan.cases) cases.push_back(*table_.find_case(name));
  for (const Pair planned : plan.pairs.list()) {
    if (std::max(planned.initiator, planned.target) >= devices.size()) {
      ++open_slots_;
      continue;
    }
    const Pair pair{devices[planned.initiator], devices[planned.target]};
    note_gaps(pair, cases, plan.repeat, with_key(filled, &Slot::pair, pair));
  }
}

void PlanAudit::find_load_gaps(const Plan& plan, const std::vector<Slot>& filled) {
  for (const LoadRound& round : plan.load) {
    const CaseIndex workload = *table_.find_case(round.case_name);
    for (const NamedPair& named : round.pairs) {
      const Pair pair = table_.find_pair(named.initiator, named.target).value();
      note_gaps(pair, {&workload, 1}, plan.repeat, filled);
    }
  }
}

void PlanAudit::note_gaps(Pair pair, std::span<const CaseIndex> cases, std::uint32_t repeat,
                          std::span<const Slot> filled) {
  const auto run = static_cast<std::uint32_t>(filled_.size());
  std::vector<PlanGap> gaps;
  for (const CaseIndex workload : cases) {
    const auto ended = std::ranges::lower_bound(filled, Slot{pair, workload, repeat}) -
                       std::ranges::lower_bound(filled, Slot{pair, workload, 0});
    const std::uint32_t open = repeat - static_cast<std::uint32_t>(ended);
    if (open > 0) gaps.push_back({workload, run, open, repeat});
    open_slots_ += open;
  }
  if (!gaps.empty()) open_pairs_.push_back({pair, &*gap_lists_.insert(std::move(gaps)).first});
}

}  // namespace pairqual::diagnosis

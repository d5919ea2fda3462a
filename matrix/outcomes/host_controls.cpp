#include "matrix/outcomes/host_controls.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/sorted.hpp"
#include "base/statistics.hpp"
#include "matrix/records/memory_choice.hpp"

namespace pairqual::diagnosis {
namespace {

// Three failures beside three passes just reach the first. The second is for a device that has
// failed in host memory too, where each of its pairs is one more chance to be misled.
constexpr double usual_level = 0.0501;
constexpr double strict_level = 0.001;
constexpr std::uint64_t most_turns = 16;
constexpr Seconds time_for_turns{30};

// A link that goes down is the NIC's fault in any memory.
bool may_be_the_gpus(const Attempt& attempt) {
  return attempt.outcome == Outcome::fail && attempt.extras->gpus &&
         attempt.extras->link_flaps.empty() && attempt.reason_code != ReasonCode::port_down;
}

bool is_beyond_chance(Tally in_gpu, Tally in_host, double level) {
  return in_gpu.failed > 0 && in_host.passed > 0 && fisher_p(in_gpu, in_host) <= level;
}

void count_result(const Row& row, Tally& tally) {
  if (row.attempt->has_result())
    ++(row.attempt->outcome == Outcome::pass ? tally.passed : tally.failed);
}

// One case that has failed in a GPU's memory.
struct FailingInGpu {
  std::vector<const Row*> failures;
  std::vector<const Row*> in_host;  // the same case, with any outcome
  Tally host;

  [[nodiscard]] bool passes_in_host() const { return host.passed > 0 && host.failed == 0; }
};

// What one run did on one pair.
struct MemoryTrial {
  std::vector<const Row*> rows;
  std::map<CaseIndex, FailingInGpu> cases;
  bool fails_in_host = false;  // in any case
  bool confirmed = false;

  // Of the chosen cases: their results in host memory, and those in the GPU's after the first one.
  [[nodiscard]] std::pair<Tally, Tally> turns(bool (*is_chosen)(const FailingInGpu&)) const {
    std::set<const Row*> in_host;
    std::set<CaseIndex> chosen;
    for (const auto& [workload, one] : cases) {
      if (!is_chosen(one)) continue;
      chosen.insert(workload);
      in_host.insert(one.in_host.begin(), one.in_host.end());
    }
    Tally gpu;
    Tally host;
    for (const Row* row : rows) {
      if (in_host.contains(row)) count_result(*row, host);
      if (host.total() > 0 && chosen.contains(row->workload)) count_result(*row, gpu);
    }
    return {gpu, host};
  }
  [[nodiscard]] std::pair<Tally, Tally> turns_where_host_passes() const {
    return turns([](const FailingInGpu& one) { return one.passes_in_host(); });
  }
};

class MemoryJudge {
 public:
  MemoryJudge(const AttemptTable& table, std::vector<const Row*> rows) : table_{table} {
    std::ranges::sort(rows, {}, &Row::attempt);  // the order of the journal
    for (const Row* row : rows) {
      if (may_be_the_gpus(*row->attempt))
        trials_[row->pair].cases[row->workload].failures.push_back(row);
    }
    for (const Row* row : rows) add(*row);
  }

  void judge(HostControls& controls) {
    confirm();
    for (const auto& [pair, trial] : trials_) {
      const bool blames_gpu = trial.confirmed || shares_a_suspect(trial);
      for (const auto& entry : trial.cases) sort_out(entry.second, trial, blames_gpu, controls);
      if (!blames_gpu) ask_for_turns(trial, controls);
    }
  }

 private:
  // Equal for the variants of a case that differ only in their memory.
  Interned family_of(CaseIndex workload) {
    const auto [known, is_new] = families_.try_emplace(workload);
    if (is_new) {
      known->second =
          without_memory(table_.variant_of(workload)).added_to(table_.plain_case(workload));
    }
    return known->second;
  }

  void add(const Row& row) {
    const bool in_host = gpu_memory_of(row.attempt->variant).empty();
    const bool fails_in_host = in_host && row.attempt->outcome == Outcome::fail;
    if (fails_in_host) failed_in_host_.insert({row.pair.initiator, row.pair.target});
    const auto found = trials_.find(row.pair);
    if (found == trials_.end()) return;
    MemoryTrial& trial = found->second;
    trial.rows.push_back(&row);
    trial.fails_in_host = trial.fails_in_host || fails_in_host;
    for (auto& [workload, one] : trial.cases) {
      if (!in_host || family_of(workload) != family_of(row.workload)) continue;
      one.in_host.push_back(&row);
      count_result(row, one.host);
    }
  }

  [[nodiscard]] bool is_near_a_host_failure(const MemoryTrial& trial) const {
    const Pair pair = trial.rows.front()->pair;
    return failed_in_host_.contains(pair.initiator) || failed_in_host_.contains(pair.target);
  }

  // Where many pairs fail, one turn on each is enough.
  void confirm() {
    Tally all_in_gpu;
    Tally all_in_host;
    for (const auto& entry : trials_) {
      const auto [gpu, host] = entry.second.turns([](const FailingInGpu&) { return true; });
      all_in_gpu += gpu;
      all_in_host += host;
    }
    const bool memory_matters = is_beyond_chance(all_in_gpu, all_in_host, usual_level);
    for (auto& [pair, trial] : trials_) {
      const auto [gpu, host] = trial.turns_where_host_passes();
      trial.confirmed = is_near_a_host_failure(trial) ? is_beyond_chance(gpu, host, strict_level)
                                                      : is_beyond_chance(gpu, host, usual_level) ||
                                                            (memory_matters && gpu.failed > 0);
      if (trial.confirmed) suspects_.merge(gpus_of(trial));
    }
  }

  [[nodiscard]] std::set<std::string> gpus_of(const MemoryTrial& trial) const {
    std::set<std::string> gpus;
    for (const auto& entry : trial.cases) {
      for (const End end : both_ends) gpus.insert(gpu_at(table_, *entry.second.failures[0], end));
    }
    return gpus;
  }

  // A GPU that fails only sometimes does not fail again on each of its pairs.
  [[nodiscard]] bool shares_a_suspect(const MemoryTrial& trial) const {
    return !is_near_a_host_failure(trial) &&
           std::ranges::any_of(gpus_of(trial),
                               [&](const std::string& gpu) { return suspects_.contains(gpu); });
  }

  // A load round is not run again in host memory.
  void sort_out(const FailingInGpu& one, const MemoryTrial& trial, bool blames_gpu,
                HostControls& controls) const {
    const Row& first = *one.failures.front();
    const bool under_load = first.attempt->load_round.has_value();
    if (one.in_host.empty() && !under_load) controls.wanted.push_back(control_of(first));
    if (blames_gpu && one.passes_in_host() && !under_load) {
      controls.only_in_gpu.insert(one.failures.begin(), one.failures.end());
      for (const Row* row : one.in_host) {
        if (row->attempt->has_result()) controls.host_passes.insert(row);
      }
    } else if (!trial.fails_in_host) {
      controls.undecided.insert(controls.undecided.end(), one.failures.begin(), one.failures.end());
    }
  }

  // With the case that has failed most often. Each call doubles the turns.
  void ask_for_turns(const MemoryTrial& trial, HostControls& controls) const {
    const FailingInGpu* lead = nullptr;
    for (const auto& [workload, one] : trial.cases) {
      if (one.passes_in_host() && !one.failures.front()->attempt->load_round &&
          (lead == nullptr || one.failures.size() > lead->failures.size()))
        lead = &one;
    }
    const Tally gpu = trial.turns_where_host_passes().first;
    // On a pair that fails in host memory too, only a case that never passes is worth asking about.
    if (lead == nullptr || (trial.fails_in_host && gpu.passed > 0)) return;
    const Row& failure = *lead->failures.front();
    const std::uint64_t done = lead->in_host.size() - 1;
    const Seconds spent = lead->in_host.back()->attempt->seconds * static_cast<double>(done);
    if (done >= most_turns || (done > 2 && spent > time_for_turns)) return;
    for (std::uint64_t left = std::max<std::uint64_t>(done, 1); left > 0; --left) {
      controls.wanted.push_back({failure.pair, failure.workload});
      controls.wanted.push_back(control_of(failure));
    }
  }

  [[nodiscard]] MemoryControl control_of(const Row& failure) const {
    Variant::Values values = failure.attempt->variant.values();
    values[memory_setting] = host_memory_choice;
    const Interned name = Variant{values}.added_to(table_.plain_case(failure.workload));
    if (!contains(table_.runs()[failure.run].record.plan.cases, name.str()))
      return {failure.pair, failure.workload, true};
    return {failure.pair, table_.find_case(name).value()};
  }

  const AttemptTable& table_;
  std::map<Pair, MemoryTrial> trials_;
  std::map<CaseIndex, Interned> families_;
  std::set<DeviceIndex> failed_in_host_;
  std::set<std::string> suspects_;  // the GPUs of the confirmed trials
};

}  // namespace

HostControls::HostControls(const AttemptTable& table) {
  bool uses_gpus = false;
  for (CaseIndex one = 0; one < table.cases().size(); ++one)
    uses_gpus = uses_gpus || !gpu_memory_of(table.variant_of(one)).empty();
  if (!uses_gpus) return;
  std::map<std::uint32_t, std::vector<const Row*>> by_run;
  for (const Row& row : table.rows()) {
    if (may_be_the_gpus(*row.attempt)) by_run[row.run];
  }
  for (const Row& row : table.rows()) {
    if (const auto run = by_run.find(row.run); run != by_run.end()) run->second.push_back(&row);
  }
  for (auto& entry : by_run) MemoryJudge{table, std::move(entry.second)}.judge(*this);
}

RowSet rows_beside_gpu_faults(const AttemptTable& table, const HostControls& controls) {
  RowSet rows;
  for (const Row& row : table.rows()) {
    const bool passes_in_gpu = row.attempt->extras->gpus && row.attempt->outcome == Outcome::pass;
    if (!passes_in_gpu && !controls.only_in_gpu.contains(&row)) rows.insert(&row);
  }
  return rows;
}

std::string gpu_at(const AttemptTable& table, const Row& row, End end) {
  return table.hosts()[table.host_of(row.pair[end])] + "/" +
         (*row.attempt->extras->gpus)[end].pci_address.str();
}

}  // namespace pairqual::diagnosis

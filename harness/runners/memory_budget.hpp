// How much memory each host's attempts may take together. A worker that the kernel kills for its
// memory would look like a crash of a healthy device.
#pragma once

#include "harness/runners/task.hpp"
#include "harness/setup/fleet.hpp"
#include "harness/setup/plan_options.hpp"

namespace pairqual {

class MemoryBudget {
 public:
  MemoryBudget(const Fleet& fleet, const PlanOptions& options);

  // Whether that end's worker may keep its memory between attempts. All that it can ever hold has
  // been set aside already, so its attempts take nothing from the budget.
  [[nodiscard]] bool keeps_memory(const Task& task, End end) const;
  // Whether waiting would be in vain.
  [[nodiscard]] bool never_fits(const Task& task) const { return short_host(task).has_value(); }
  // Makes the attempt of a task that never fits an error that says so.
  void record_shortage(const Task& task, Attempt& attempt) const;

  // Gives false, and takes nothing, if the task has to wait.
  bool take(const Task& task);
  void give_back(const Task& task);

 private:
  struct OfHost {
    std::uint64_t bytes = 0;
    bool workers_keep_memory = false;
    std::uint64_t in_use = 0;
  };

  [[nodiscard]] std::map<std::size_t, std::uint64_t> needed_by_host(const Task& task) const;
  [[nodiscard]] std::uint64_t spare(const Task& task, std::size_t host) const;
  [[nodiscard]] std::optional<std::size_t> short_host(const Task& task) const;

  const Fleet& fleet_;
  std::vector<PerEnd<std::uint64_t>> of_case_;
  std::vector<bool> on_a_card_;  // by case
  std::vector<OfHost> hosts_;
};

}  // namespace pairqual

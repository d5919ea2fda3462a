#include "matrix/history/ambiguous_names.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"

namespace pairqual {
namespace {

bool left_something_to_clear(const StoredRun& run) {
  return run.record.state != RunState::complete ||
         std::ranges::any_of(run.attempts, [](const Attempt& attempt) {
           return attempt.outcome != Outcome::pass && attempt.outcome != Outcome::not_applicable;
         });
}

// Without folders and long numbers, in which the nightly jobs of one test often differ.
std::string outline_of(const Workload::Texts& parts) {
  constexpr std::size_t shortest_serial = 4;
  std::string outline;
  for (const auto& part : parts) {
    for (const std::string& word : split(part.second, ' ')) {
      std::string digits;
      for (const char c : word.substr(word.rfind('/') + 1) + ' ') {
        if (c >= '0' && c <= '9') {
          digits += c;
          continue;
        }
        outline += (digits.size() < shortest_serial ? digits : "#") + c;
        digits.clear();
      }
    }
  }
  return outline;
}

}  // namespace

void mark_ambiguous_names(std::span<StoredRun> runs) {
  struct Troubled {
    std::set<Workload::Texts> commands;
    std::set<std::string> outlines;
  };
  std::map<Interned, Troubled> by_name;
  for (const StoredRun& run : runs) {
    for (const Workload& workload : run.record.workloads) {
      if (!workload.parts.contains("command") || !left_something_to_clear(run)) continue;
      by_name[workload.case_name].commands.insert(workload.parts);
      by_name[workload.case_name].outlines.insert(outline_of(workload.parts));
    }
  }
  for (StoredRun& run : runs) {
    for (Workload& workload : run.record.workloads) {
      const auto found = by_name.find(workload.case_name);
      if (found == by_name.end()) continue;
      const Troubled& troubled = found->second;
      const Workload::Texts& own = workload.parts.empty() ? workload.named_parts : workload.parts;
      workload.name_is_ambiguous =
          troubled.outlines.size() > 1 ||
          (troubled.commands.size() > 1 && troubled.commands.contains(own));
    }
  }
}

}  // namespace pairqual

// What differs in a command from one job to the next, and does not change what it tests.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "matrix/records/workload.hpp"

namespace pairqual {

struct JobMarks {
  std::vector<std::string> ids;
  std::vector<std::string> folders;
  LookAtPath look = nullptr;

  // The words with {job} for each id, and {tmp} for each folder and for one that mktemp made.
  // A file that mktemp made is known by its content.
  [[nodiscard]] std::vector<std::string> removed_from(std::span<const std::string> words) const;
};

// Those that the inventory of every release holds, and the run directory.
JobMarks recorded_job_marks(const std::map<std::string, std::string>& environment,
                            const std::string& run_directory);
// Those and all others that are known.
JobMarks job_marks(const std::map<std::string, std::string>& environment,
                   const std::string& run_directory);

}  // namespace pairqual

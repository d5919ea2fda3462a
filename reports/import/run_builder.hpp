// Gathers the results of several files into one run: identities, jobs and inventories.
#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "reports/import/sources.hpp"

namespace pairqual {

class RunBuilder {
 public:
  explicit RunBuilder(const ImportOptions& options) : options_{options} {}

  // In a table each row that names no run is a job of its own. Any other file is one job.
  void begin_file(std::string path, ImportFormat format);
  // Throws InputError for a name that cannot be one, and past the limit on attempts.
  void add(SourceResult result);
  void warn(std::string_view problem);
  // Returns how many of the file's results there were, on a pair or not.
  std::uint64_t end_file();

  Import finish();

 private:
  std::uint32_t inventory_of(const Circumstances& where);
  std::uint32_t job_of(const Circumstances& where);

  struct File {
    std::string path;
    ImportFormat format = ImportFormat::csv;
    std::uint64_t results = 0;
    std::uint64_t off_pair = 0;  // on no device, one, or more than two
    std::vector<std::string> failed_off_pair;
    std::unordered_map<std::uint64_t, std::uint32_t> identical;  // results so far, by their hash
  };

  const ImportOptions& options_;
  Import import_;
  File file_;
  std::uint64_t failed_off_pair_ = 0;
  std::unordered_set<std::string> ids_;
  std::unordered_map<std::string, std::uint32_t> inventories_;
  std::unordered_map<std::string, std::uint32_t> jobs_;
  std::uint32_t job_count_ = 0;
};

}  // namespace pairqual

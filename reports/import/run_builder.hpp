// Gathers the results of several files into one run: identities, jobs and inventories.
#pragma once

#include <string>
#include <unordered_map>
#include <unordered_set>

#include "base/hash.hpp"
#include "base/regex.hpp"
#include "matrix/history/repeated_results.hpp"
#include "reports/import/import.hpp"
#include "reports/import/varied_settings.hpp"
#include "reports/input/spellings.hpp"

namespace pairqual {

// What a source measured.
struct SourceFigures {
  std::optional<double> gbps;
  std::optional<double> mpps;
  std::optional<Seconds> latency;  // the median; without it, the next two are left out
  std::optional<Seconds> latency_p99;
  std::optional<Seconds> latency_max;
};

struct SourceResult {
  std::string case_name;
  SpeltOutcome verdict;
  std::string reason;
  Seconds seconds{};
  SourceFigures figures;
  std::uint64_t bytes = 0;  // of each message
  Circumstances where;
  // Text that tells this execution from any other, where the source has such. Two results with the
  // same are one, even in one file.
  std::string fingerprint;
  Variant::Values variant;
  Variant::Values settings;  // those that vary within the import are added to `variant`
  bool synthetic = false;
};

// One name, or the hosts of a pair's two ends. Throws InputError for a longer list.
std::vector<std::string> hosts_in(const std::string& list);

class RunBuilder {
 public:
  // Throws InputError for a bad --version-pattern.
  explicit RunBuilder(const ImportOptions& options);

  // In a table each row that names no run is a job of its own. Any other file is one job.
  void begin_file(std::string path, ImportFormat format, std::string_view text);
  // A version that the line states holds for the results that are added from now on.
  void take_versions_from(std::string_view line);
  // The same for the machine that a CI server names. --host wins over it.
  void set_machine(std::string_view name) { file_.machine = name; }
  // Throws InputError for a name that cannot be one, and past the limit on attempts.
  void add(SourceResult result);
  void warn(std::string_view problem);
  // A warning about tests that failed or did not run, on no known pair. The import is incomplete.
  void note_gap(std::string_view problem);
  // As read_time(), and notes whether a zone had to be assumed.
  Timestamp time_in(std::string_view text, const DateStyle& style);
  [[nodiscard]] bool assumed_zone() const { return file_.assumed_zone; }
  // Returns how many of the file's results there were, on a pair or not.
  std::uint64_t end_file();

  Import finish();

 private:
  // What an attempt's id is made of, besides the attempt.
  struct Origin {
    std::size_t attempt = 0;
    std::size_t file = 0;
    bool by_job = true;
    std::string occasion;
    std::string facts;
    Variant::Values variant;
    Variant::Values settings;
  };

  void identify(const Origin& origin);
  void settle_variants();
  std::uint32_t inventory_of(const Circumstances& where);
  std::uint32_t job_of(const Circumstances& where);
  void drop_repeated_results();

  struct File {
    std::string path;
    ImportFormat format = ImportFormat::csv;
    std::string machine;
    std::map<std::string, std::string> versions;
    std::uint64_t results = 0;
    bool assumed_zone = false;
    std::uint64_t off_pair = 0;  // on no device, one, or more than two
    std::vector<std::string> failed_off_pair;
    std::uint64_t errors_off_pair = 0;
  };

  const ImportOptions& options_;
  std::vector<std::pair<std::string, Regex>> version_patterns_;
  std::unordered_set<std::string> versions_found_;
  Import import_;
  std::vector<std::string> gaps_;
  File file_;
  std::uint64_t failed_off_pair_ = 0;
  std::vector<std::size_t> file_starts_;  // among the attempts
  std::unordered_set<std::string> ids_;
  std::unordered_map<std::uint64_t, std::uint32_t> identical_;  // results so far, by file and hash
  std::vector<Origin> unsettled_;  // of those whose settings may vary in a later file
  VariedSettings varied_;
  std::unordered_map<std::string, std::uint32_t> inventories_;
  std::unordered_map<std::string, std::uint32_t> jobs_;
  std::uint32_t job_count_ = 0;
};

}  // namespace pairqual

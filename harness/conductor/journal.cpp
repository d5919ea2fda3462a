#include "harness/conductor/journal.hpp"

#include <fmt/core.h>

namespace pairqual {
namespace {

constexpr std::size_t most_evidence_per_pair = 16;
// Past this, only a pair's first failure keeps its evidence; past twice this, none does.
constexpr std::size_t plenty_of_evidence = 1000;

}  // namespace

Journal::Journal(RunWriter writer, StoredRun run)
    : writer_{std::move(writer)}, run_{std::move(run)} {
  for (const Attempt& attempt : run_.attempts) {
    if (!attempt.evidence.empty()) admit_evidence(attempt);
  }
  save_record();
}

Attempt Journal::begin_attempt() {
  // The inventory's number keeps a resumed run clear of ids that a killed one had begun to use.
  const auto inventory = static_cast<std::uint32_t>(run_.record.inventories.size() - 1);
  return {.id = fmt::format("{}-{}-{:06}", run_.record.id, inventory, ++attempts_begun_),
          .time = now_utc(),
          .inventory = inventory,
          .synthetic = run_.record.synthetic};
}

void Journal::add(Attempt attempt) {
  writer_.append(attempt);
  run_.attempts.push_back(std::move(attempt));
}

bool Journal::admit_evidence(const Attempt& attempt) {
  if (evidence_files_ >= 2 * plenty_of_evidence) return false;
  std::size_t& of_pair = evidence_of_pair_[{attempt.initiator, attempt.target}];
  if (of_pair >= (evidence_files_ < plenty_of_evidence ? most_evidence_per_pair : 1)) return false;
  ++of_pair;
  ++evidence_files_;
  return true;
}

void Journal::save_file(const std::string& relative, std::string_view content) const {
  const std::filesystem::path path = writer_.path() / relative;
  std::error_code ignored;  // the write then says what is wrong
  std::filesystem::create_directories(path.parent_path(), ignored);
  write_file_atomically(path, content);
}

void Journal::set_aside(const std::string& device, const DeviceTrouble& trouble) {
  run_.record.untested_devices.push_back({device, trouble.reason});
  if (trouble.outcome != Outcome::skip) add_device_check(device, trouble);
}

void Journal::add_device_check(const std::string& device, const DeviceTrouble& trouble) {
  Attempt attempt = begin_attempt();
  attempt.case_name = device_check_case;
  attempt.op = "none";
  attempt.initiator = attempt.target = device;
  attempt.outcome = trouble.outcome;
  attempt.reason = trouble.reason;
  attempt.remedy = trouble.remedy;
  attempt.fault = trouble.fault;
  attempt.failed_end = End::initiator;
  add(std::move(attempt));
}

}  // namespace pairqual

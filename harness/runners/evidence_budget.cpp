#include "harness/runners/evidence_budget.hpp"

namespace pairqual {
namespace {

constexpr std::size_t max_files_of_one_cause = 16;
// Past either, only a cause's first failure keeps its evidence; past twice either, none does.
constexpr std::size_t plenty_of_files = 1000;
constexpr std::uint64_t plenty_of_bytes = 32_MiB;

}  // namespace

bool EvidenceBudget::admit(const Attempt& attempt, LikelyCause likely_cause) {
  if (files_ >= 2 * plenty_of_files || bytes_ >= 2 * plenty_of_bytes) return false;
  std::size_t& of_cause = likely_cause.of == LikelyCause::Of::pair
                              ? of_pair_[{attempt.initiator, attempt.target}]
                              : of_cause_[likely_cause];
  const bool plenty = files_ >= plenty_of_files || bytes_ >= plenty_of_bytes;
  if (of_cause >= (plenty ? 1 : max_files_of_one_cause)) return false;
  ++of_cause;
  ++files_;
  return true;
}

}  // namespace pairqual

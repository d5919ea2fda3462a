#include "reports/store/run_directory.hpp"

namespace pairqual {

namespace {

// These are the sentences of release aae87a9. They must not follow today's wording.
std::optional<ReasonCode> code_in_words(const Attempt& attempt) {
  const std::string& reason = attempt.reason.str();
  if (attempt.outcome == Outcome::skip) {
    if (reason.starts_with("cause known: ")) return ReasonCode::known_cause;
    if (reason == "still running when the time limit came") return ReasonCode::time_limit;
  } else if (attempt.fault == FaultKind::connect &&
             reason.find("the port is ") != std::string::npos) {
    return ReasonCode::port_down;
  }
  return std::nullopt;
}

}  // namespace

void translate_old_run(StoredRun& run) {
  if (run.record.reason_codes) return;
  for (Attempt& attempt : run.attempts) {
    if (!attempt.reason_code) attempt.reason_code = code_in_words(attempt);
  }
}

}  // namespace pairqual

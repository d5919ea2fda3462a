#include "matrix/records/queue_evidence.hpp"

#include "base/enum_names.hpp"

namespace pairqual {

std::string_view completion_status_name(std::uint32_t status) {
  // In the order of enum ibv_wc_status, which is part of the kernel's ABI.
  static constexpr auto all = names(
      "success", "local length error", "local QP operation error", "local EE context error",
      "local protection error", "flushed", "memory window bind error", "bad response",
      "local access error", "remote invalid request", "remote access error",
      "remote operation error", "transport retry counter exceeded", "RNR retry counter exceeded",
      "local RDD violation", "remote invalid RD request", "remote abort",
      "invalid EE context number", "invalid EE context state", "fatal error", "response timeout",
      "general error", "tag matching error", "tag matching rendezvous incomplete");
  return status < all.size() ? all[status] : "unknown status";
}

CompletionClass class_of_verbs_status(std::uint32_t status) {
  switch (status) {
    case 0: return CompletionClass::success;
    case 5: return CompletionClass::flushed;
    case 10: return CompletionClass::refused;
    case 12: return CompletionClass::unanswered;
    default: return CompletionClass::error;
  }
}

std::map<std::string, std::string> queue_field_sources() {
  std::map<std::string, std::string> sources{
      {"state", "query"}, {"sq_psn", "query"}, {"rq_psn", "query"}, {"device_view", "ring"}};
  for (const char* recorded :
       {"qpn", "domain", "index", "posted", "completed", "failed", "flushed", "outstanding",
        "outstanding_omitted", "last_completions", "completions_omitted", "first_error",
        "failed_request", "unaccepted_request", "unaccepted_tries", "connection"}) {
    sources[recorded] = "record";
  }
  return sources;
}

}  // namespace pairqual

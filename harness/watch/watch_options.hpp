// What `pairqual watch` adds to the options of its rounds.
#pragma once

#include <optional>
#include <string>

#include "base/fields.hpp"
#include "harness/server/health_server.hpp"

namespace pairqual {

// How the history is judged and kept.
struct ReviewOptions {
  std::string history = "pairqual-runs";
  Seconds keep = std::chrono::days{7};
  std::optional<Timestamp> since;
  std::optional<std::uint64_t> passes_to_clear;
  std::string known_issues;  // a path, which each review reads again

  void fields(auto& field) { BY_NAME(field, history, keep, since, passes_to_clear, known_issues); }
};

struct WatchOptions {
  Seconds interval{300};
  std::uint32_t round_pairs = 7;  // that a device starts in one round, and that it is the target of
  Seconds round_time{30};
  std::optional<Seconds> stale_after;
  ReviewOptions review;
  std::string on_finding;
  std::optional<ListenAddress> listen;
  std::optional<Seconds> alive_timeout;
};

}  // namespace pairqual

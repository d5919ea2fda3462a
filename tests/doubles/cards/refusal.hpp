// How a call fails. Each runtime turns a Problem into its own code.
#pragma once

#include <cstdint>
#include <string>

namespace card_double {

enum class Problem : std::uint8_t {
  not_started,
  started_twice,
  no_cards,
  bad_card,
  no_context,
  bad_value,
  bad_handle,
  no_memory,
  no_peer_access,
  not_supported,
  copy_failed,
  not_ready,
  planted,
};

struct Refusal {
  Problem problem;
  std::string why;
  bool broke_a_rule = false;
};

// A rule that the caller must keep. Tests fail on a broken one, even if the caller goes on.
inline void require(bool kept, Problem problem, const char* why) {
  if (!kept) throw Refusal{problem, why, true};
}

// A condition that the caller could not have known of.
inline void refuse_unless(bool met, Problem problem, const char* why) {
  if (!met) throw Refusal{problem, why, false};
}

}  // namespace card_double

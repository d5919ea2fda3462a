#include "harness/protocol/rank_messages.hpp"

#include "base/json.hpp"

namespace pairqual {

std::string encode(const RankMessage& message) {
  return to_json_line(message);
}

RankMessage decode_rank_message(std::string_view text) {
  return from_json_line<RankMessage>(text);
}

}  // namespace pairqual

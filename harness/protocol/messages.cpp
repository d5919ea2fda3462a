#include "base/json.hpp"
#include "harness/protocol/rank_messages.hpp"

namespace pairqual {

std::string encode(const RankMessage& message) {
  return to_json_line(message);
}

RankMessage decode_rank_message(std::string_view text) {
  return from_json_line<RankMessage>(text);
}

std::string encode(const Order& order) {
  return to_json_line(order);
}

std::string encode(const Reply& reply) {
  return to_json_line(reply);
}

Order decode_order(std::string_view text) {
  return from_json_line<Order>(text);
}

Reply decode_reply(std::string_view text) {
  return from_json_line<Reply>(text);
}

}  // namespace pairqual

#include "harness/protocol/worker_messages.hpp"

#include "base/json.hpp"

namespace pairqual {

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

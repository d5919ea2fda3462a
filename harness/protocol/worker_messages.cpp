#include "harness/protocol/worker_messages.hpp"

#include "base/json.hpp"

namespace pairqual {

std::string encode(const Order& order) {
  return to_json(order);
}

std::string encode(const Reply& reply) {
  return to_json(reply);
}

Order decode_order(std::string_view text) {
  return from_json<Order>(text);
}

Reply decode_reply(std::string_view text) {
  return from_json<Reply>(text);
}

}  // namespace pairqual

#include "base/json.hpp"
#include "harness/protocol/packing.hpp"
#include "harness/protocol/rank_messages.hpp"

namespace pairqual {
namespace {

// The first byte of a rank's message. The others stay JSON, because they are rare, and because a
// rank of another build must be able to read a Hello.
enum class Form : char { to_worker = 'T', from_worker = 'F' };

std::string packed(const auto&... values) {
  Packer packer;
  (packer.value(values), ...);
  return packer.finish();
}

void unpack(std::string_view bytes, auto& value) {
  Unpacker unpacker{bytes};
  unpacker.value(value);
  unpacker.finish();
}

}  // namespace

std::string encode(const RankMessage& message) {
  if (const auto* const order = std::get_if<ToWorker>(&message))
    return packed(Form::to_worker, *order);
  if (const auto* const reply = std::get_if<FromWorker>(&message))
    return packed(Form::from_worker, *reply);
  return to_json_line(message);
}

RankMessage decode_rank_message(std::string_view text) {
  RankMessage message;
  if (text.starts_with(static_cast<char>(Form::to_worker))) {
    unpack(text.substr(1), message.emplace<ToWorker>());
  } else if (text.starts_with(static_cast<char>(Form::from_worker))) {
    unpack(text.substr(1), message.emplace<FromWorker>());
  } else {
    message = from_json_line<RankMessage>(text);
  }
  return message;
}

std::string encode(const Order& order) {
  return packed(order);
}

std::string encode(const Reply& reply) {
  return packed(reply);
}

Order decode_order(std::string_view text) {
  Order order;
  unpack(text, order);
  return order;
}

Reply decode_reply(std::string_view text) {
  Reply reply;
  unpack(text, reply);
  return reply;
}

}  // namespace pairqual

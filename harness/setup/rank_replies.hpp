// Waiting for ranks before a run has begun, when a signal or a lost rank simply ends the command.
#pragma once

#include "base/errors.hpp"
#include "harness/protocol/rank_messages.hpp"

namespace pairqual {

// Throws EnvironmentError.
inline std::optional<Delivery> next_delivery(Cluster& cluster, Seconds timeout) {
  if (const auto signal = cluster.interruption())
    throw EnvironmentError("interrupted by " + *signal);
  std::optional<Delivery> delivery = cluster.receive(timeout);
  if (delivery && std::holds_alternative<RankLost>(delivery->message)) {
    throw EnvironmentError("rank " + std::to_string(delivery->from) +
                           " stopped answering before the run began");
  }
  return delivery;
}

// Takes `count` messages of one kind. Each is promised: a rank answers or is reported lost.
template <class Message, class Take>
void await(Cluster& cluster, std::size_t count, Take take) {
  while (count > 0) {
    std::optional<Delivery> delivery = next_delivery(cluster, Seconds{1});
    if (auto* const message = delivery ? std::get_if<Message>(&delivery->message) : nullptr) {
      take(delivery->from, std::move(*message));
      --count;
    }
  }
}

}  // namespace pairqual

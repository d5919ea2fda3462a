// What is known of each kind of RDMA device: its counters, how long it takes to give up, and where
// it differs from the verbs manual. docs/providers.md gives the sources.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "base/units.hpp"

namespace pairqual {

using CounterNames = std::span<const std::string_view>;

// The names are from the drivers' sources. The grouping is a judgement from the names, since
// vendors publish no definitions.
struct ProviderCounters {
  CounterNames link;         // errors of the cable, the port or the card
  CounterNames requests;     // requests that failed. Any program can raise these on a healthy link
  CounterNames retries;      // loss, and sending again
  CounterNames information;  // traffic, and congestion notices
};

// An ACK timeout of N makes it wait factor x 4.096 us x 2^max(N, least_timeout) before each retry.
struct RetryTimer {
  bool follows_ack_timeout = true;  // false: it has timers of its own, whose length is not known
  double factor = 1;
  std::uint8_t least_timeout = 0;
  bool seven_is_endless = false;  // as a retry count
};

struct Provider {
  std::string_view name;    // as its library has it: libNAME-rdmav34.so
  std::string_view driver;  // the kernel's RDMA module
  // The modules that own the PCI function, where another than `driver` does.
  std::span<const std::string_view> parent_drivers;
  ProviderCounters counters;
  RetryTimer timer;
  bool software = false;
  bool live_psns = true;            // ibv_query_qp asks the device, and not a saved copy
  bool fences_writes = true;        // it honours IBV_SEND_FENCE on a WRITE
  bool varies_source_port = true;   // on Ethernet, so queue pairs spread over the members of a bond
  bool may_ignore_timeout = false;  // some models take a long ACK timeout and do not apply it
  std::optional<std::uint32_t> max_inline_bytes;  // where creating a queue does not tell

  // Nothing where it is not known, or the device waits for ever.
  [[nodiscard]] std::optional<Seconds> retry_interval(std::uint8_t qp_timeout) const;
  // From a request that gets no answer to its error completion, at the most.
  [[nodiscard]] std::optional<Seconds> time_to_give_up(std::uint8_t qp_timeout,
                                                       std::uint8_t retry_count) const;
};

std::span<const Provider> known_providers();

// By its name, its driver or a parent driver. Any other is taken to do as the manual says, and has
// an empty name.
const Provider& provider_known_as(std::string_view name);

// Those in a port's counters/ folder, which the InfiniBand specification defines for all.
extern const ProviderCounters port_counters;

}  // namespace pairqual

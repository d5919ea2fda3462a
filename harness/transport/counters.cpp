#include "harness/transport/counters.hpp"

#include <algorithm>

#include "base/sorted.hpp"
#include "matrix/providers/providers.hpp"

namespace pairqual {
namespace {

// No two providers use one name for different things, and vendors' own drivers borrow names.
bool is_among(CounterNames ProviderCounters::*kind, std::string_view name) {
  return contains(port_counters.*kind, name) ||
         std::ranges::any_of(known_providers(), [&](const Provider& provider) {
           return contains(provider.counters.*kind, name);
         });
}

bool is_retry(std::string_view name) {
  return is_among(&ProviderCounters::retries, name);
}

CounterClass class_of(std::string_view name) {
  if (is_link_error(name) || is_among(&ProviderCounters::requests, name))
    return CounterClass::failure;
  if (is_retry(name)) return CounterClass::retry;
  return is_among(&ProviderCounters::information, name) ? CounterClass::information
                                                        : CounterClass::unclassified;
}

// 0 for a counter that is missing or was reset meanwhile.
std::uint64_t rise_of(const std::string& name, const Counts& before, const Counts& after) {
  if (!before.contains(name) || !after.contains(name)) return 0;
  return after.at(name) - std::min(before.at(name), after.at(name));
}

}  // namespace

std::vector<CounterChange> counter_changes(const Counts& before, const Counts& after) {
  std::vector<CounterChange> changes;
  for (const auto& [name, value] : after) {
    const auto old = before.find(name);
    if (old != before.end() && old->second != value) {
      changes.push_back({name, class_of(name), old->second, value});
    }
  }
  std::ranges::stable_sort(changes, {}, &CounterChange::meaning);
  return changes;
}

bool is_link_error(std::string_view counter) {
  return is_among(&ProviderCounters::link, counter);
}

bool counts_retries(const Counts& counters) {
  return std::ranges::any_of(counters, is_retry, &Counts::value_type::first);
}

std::optional<std::uint64_t> retransmissions_between(const Counts& before, const Counts& after) {
  std::optional<std::uint64_t> total;
  for (const auto& counter : after) {
    if (is_retry(counter.first)) total = total.value_or(0) + rise_of(counter.first, before, after);
  }
  return total;
}

bool link_went_down(const Counts& before, const Counts& after) {
  return rise_of("link_downed", before, after) > 0;
}

bool is_link_down(const AsyncEvent& event) {
  constexpr std::string_view port_down_event = "port error";  // verbs' name for IBV_EVENT_PORT_ERR
  return event.event == port_down_event || !event.member.empty();
}

}  // namespace pairqual

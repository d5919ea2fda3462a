#include <fmt/format.h>

#include <algorithm>

#include "matrix/topology/device_name.hpp"
#include "reports/render/page_parts.hpp"
#include "reports/render/standings.hpp"

namespace pairqual {
namespace {

constexpr std::size_t max_periods = 24;
constexpr std::size_t max_stretches = 12;

const Inventory* inventory_of(const RunAttempt& one) {
  const std::vector<Inventory>& inventories = one.run->record.inventories;
  return one.attempt->inventory < inventories.size() ? &inventories[one.attempt->inventory]
                                                     : nullptr;
}

// The part of an inventory that concerns the attempt's two devices.
Inventory at_its_ends(const Inventory& whole, const Attempt& attempt) {
  const std::string initiator_host = DeviceName::parse(attempt.initiator).host;
  const std::string target_host = DeviceName::parse(attempt.target).host;
  Inventory part;
  for (const HostInventory& host : whole.hosts) {
    if (host.name != initiator_host && host.name != target_host) continue;
    std::erase_if(part.hosts.edit().emplace_back(host).devices, [&](const DeviceInventory& device) {
      return device.name != attempt.initiator && device.name != attempt.target;
    });
  }
  return part;
}

std::vector<std::string> changes_between(const Inventory& before, const Inventory& after) {
  std::vector<std::string> texts;
  for (const FactChange& change : inventory_changes(before, after)) {
    // A fact that went unread has not changed.
    if (change.before == unknown_fact || change.after == unknown_fact) continue;
    const std::string where = change.subject.empty() ? "" : " on " + change.subject;
    if (change.what == "boot_id") {
      texts.insert(texts.begin(),
                   change.subject.empty() ? "reboot" : "reboot of " + change.subject);
    } else {
      texts.push_back(
          fmt::format("{} {} -> {}{}", change.what, change.before, change.after, where));
    }
  }
  return texts;
}

void merge_earliest(Period& period) {
  std::vector<Stretch>& stretches = period.stretches;
  if (stretches.size() <= max_stretches) return;
  std::vector<Stretch> kept{{Outcome::fail, 0}, {Outcome::pass, 0}};
  for (std::size_t index = 0; index < stretches.size(); ++index) {
    if (stretches.size() - index <= max_stretches - 2) {
      kept.push_back(stretches[index]);
    } else {
      kept[stretches[index].outcome == Outcome::fail ? 0 : 1].count += stretches[index].count;
    }
  }
  stretches = std::move(kept);
  period.merged = true;
}

}  // namespace

PairTimeline timeline_of(const std::vector<RunAttempt>& attempts) {
  std::vector<Period> periods;
  const Inventory* last_whole = nullptr;
  Inventory last_part;
  for (const RunAttempt& one : attempts) {
    const Attempt& attempt = *one.attempt;
    if (!attempt.has_result()) continue;
    std::vector<std::string> changes;
    if (const Inventory* whole = inventory_of(one); whole != nullptr && whole != last_whole) {
      Inventory part = at_its_ends(*whole, attempt);
      changes = changes_between(last_part, part);
      last_part = std::move(part);
      last_whole = whole;
    }
    if (periods.empty() || !changes.empty()) periods.push_back({.began_with = std::move(changes)});
    Period& period = periods.back();
    if (!period.since) period.since = attempt.time;
    period.until = attempt.time;
    if (period.stretches.empty() || period.stretches.back().outcome != attempt.outcome) {
      period.stretches.push_back({attempt.outcome});
    }
    period.stretches.back().count += attempt.weight;
  }
  const std::size_t left_out = periods.size() - std::min(periods.size(), max_periods);
  periods.erase(periods.begin(), periods.begin() + static_cast<std::ptrdiff_t>(left_out));
  for (Period& period : periods) period.span = describe_span(period.since, period.until);
  std::ranges::for_each(periods, merge_earliest);
  return {std::move(periods), left_out};
}

}  // namespace pairqual

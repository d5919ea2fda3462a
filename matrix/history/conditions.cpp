#include "matrix/history/conditions.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "matrix/history/chronology.hpp"
#include "matrix/topology/name_patterns.hpp"

namespace pairqual::diagnosis {
namespace {

constexpr std::string_view boot_fact = "boot_id";
constexpr const char* reported_boot_fact = "reported boot";
constexpr std::string_view event_fact = "event of ";

}  // namespace

AttemptConditions::AttemptConditions(const AttemptTable& table, std::span<const HostEvent> events)
    : table_{table} {
  intern({});
  for (const std::string& host : table.hosts()) {
    std::vector<const HostEvent*> own;
    for (const HostEvent& event : events) {
      if (event.hosts == "*" || host_matches(event.hosts, host)) own.push_back(&event);
    }
    const auto [entry, is_new] = timelines_.try_emplace(own);
    if (is_new) entry->second = timeline_of(own);
    host_timelines_.push_back(&entry->second);
  }
  for (const StoredRun& run : table.runs()) {
    auto& own = listings_.emplace_back();
    for (const Inventory& inventory : run.record.inventories) own.push_back(list(inventory));
  }
}

std::vector<AttemptConditions::Listing> AttemptConditions::list(const Inventory& inventory) {
  struct Known {
    std::vector<FactIndex> versions;
    std::vector<FactIndex> boot;
  };
  std::map<std::uint32_t, Known> by_subject;
  const auto add = [&](std::uint32_t subject, const Facts& facts) {
    for (const auto& [what, value] : facts) {
      if (value == unknown_fact || value == "absent" || value.empty() || what == "guid") continue;

      Known& own = by_subject[subject];
      (what == boot_fact ? own.boot : own.versions).push_back(index_of(what, value));
    }
  };
  for (const HostInventory& host : inventory.hosts) {
    if (const auto index = table_.find_host(host.name))
      add(host_subject(*index), pairqual::facts_of(host));
    for (const DeviceInventory& device : host.devices) {
      if (const auto index = table_.find_device(device.name))
        add(*index, pairqual::facts_of(device));
    }
  }
  std::vector<Listing> listings;
  listings.reserve(by_subject.size());
  for (auto& [subject, own] : by_subject) {
    listings.push_back({subject, intern(std::move(own.versions)), intern(std::move(own.boot))});
  }
  return listings;
}

AttemptConditions::Timeline AttemptConditions::timeline_of(
    const std::vector<const HostEvent*>& events) {
  if (events.empty()) return {};
  // Each needs a fact of its own, so that all those between two attempts are told.
  constexpr std::size_t most_told_apart = 100;
  const auto fact_of =
      [&](std::size_t position) -> std::array<std::string, 3> {  // what, before, after
    const HostEvent& event = *events[position];
    const std::string when = to_the_minute(event.time);
    if (event.kind == HostEvent::Kind::reboot) return {reported_boot_fact, "before " + when, when};
    if (event.kind == HostEvent::Kind::version)
      return {event.component, event.before.empty() ? "an earlier version" : event.before,
              event.text};
    const bool is_recent = position + most_told_apart >= events.size();
    return {fmt::format("{}{}", event_fact,
                        is_recent ? fmt::format("{} ({})", when, position + 1) : "earlier days"),
            "not yet", event.text};
  };
  std::array<std::map<std::string, FactIndex>, 2> now;  // versions, then the others
  const auto facts_like = [&](std::size_t position) -> auto& {
    return now[events[position]->kind == HostEvent::Kind::version ? 0 : 1];
  };
  const auto listing = [&] {
    const auto index = [](const auto& fact) { return fact.second; };
    return Listing{0, intern(transformed(now[0], index)), intern(transformed(now[1], index))};
  };
  for (std::size_t position = 0; position < events.size(); ++position) {
    const auto [what, before, after] = fact_of(position);
    if (!facts_like(position).contains(what)) facts_like(position)[what] = index_of(what, before);
  }
  Timeline timeline{{Timestamp::min(), listing()}};
  for (std::size_t position = 0; position < events.size(); ++position) {
    const auto [what, before, after] = fact_of(position);
    facts_like(position)[what] = index_of(what, after);
    timeline.emplace_back(events[position]->time, listing());
  }
  return timeline;
}

AttemptConditions::Listing AttemptConditions::events_before(const Row& row, HostIndex host) const {
  const Timeline& timeline = *host_timelines_[host];
  if (timeline.empty() || !row.attempt->time) return {};
  return std::prev(std::ranges::upper_bound(timeline, *row.attempt->time, {},
                                            &Timeline::value_type::first))
      ->second;
}

FactIndex AttemptConditions::index_of(const std::string& what, const std::string& value) {
  const auto [entry, is_new] =
      fact_indexes_.try_emplace({what, value}, static_cast<FactIndex>(facts_.size()));
  if (is_new) facts_.push_back(&entry->first);
  return entry->second;
}

std::uint32_t AttemptConditions::intern(std::vector<FactIndex> set) {
  const auto [entry, is_new] =
      set_indexes_.try_emplace(std::move(set), static_cast<std::uint32_t>(sets_.size()));
  if (is_new) sets_.push_back(&entry->first);
  return entry->second;
}

AttemptConditions::Listing AttemptConditions::listing_of(const Row& row,
                                                         std::size_t subject) const {
  if (row.attempt->inventory >= listings_[row.run].size()) return {};
  const std::vector<Listing>& listings = listings_[row.run][row.attempt->inventory];
  const auto found = std::ranges::lower_bound(listings, subject, {}, &Listing::subject);
  return found != listings.end() && found->subject == subject ? *found : Listing{};
}

AttemptConditions::EndStamp AttemptConditions::stamp_of(const Row& row, End end) const {
  const HostIndex host = table_.host_of(row.pair[end]);
  const Listing listed = listing_of(row, host_subject(host));
  const Listing events = events_before(row, host);
  return {listed.boot, listed.versions, listing_of(row, row.pair[end]).versions, events.versions,
          events.boot};
}

AttemptConditions::Stamp AttemptConditions::stamp_of(const Row& row) const {
  const End first = row.link().pair == row.pair ? End::initiator : End::target;
  const EndStamp one = stamp_of(row, first);
  const EndStamp two = stamp_of(row, other(first));
  return {{one.host, one.device, one.event_versions, two.host, two.device, two.event_versions},
          {one.boot, one.other_events, two.boot, two.other_events}};
}

FactsBySubject AttemptConditions::facts_of(const Row& row) const {
  FactsBySubject facts;
  const auto add = [&](const std::string& name, Listing listing) {
    for (const std::uint32_t set : {listing.boot, listing.versions}) {
      for (const FactIndex index : *sets_[set]) facts[{name, fact(index).what}] = fact(index).value;
    }
  };
  for (const End end : both_ends) {
    const HostIndex host = table_.host_of(row.pair[end]);
    add(table_.hosts()[host], events_before(row, host));
    add(table_.hosts()[host], listing_of(row, host_subject(host)));
    add(table_.device(row.pair[end]), listing_of(row, row.pair[end]));
  }
  return facts;
}

std::vector<FactIndex> AttemptConditions::versions_of(const Stamp& stamp) const {
  std::vector<FactIndex> versions;
  for (const std::uint32_t set : stamp.versions) add_to_sorted(versions, *sets_[set]);
  return versions;
}

std::vector<FactChange> fact_changes(const FactsBySubject& before, const FactsBySubject& after) {
  std::vector<FactChange> changes;
  for (const auto& [key, value] : after) {
    const auto old = before.find(key);
    if (old != before.end() && old->second != value) {
      changes.push_back({key.first, key.second, old->second, value});
    }
  }
  std::stable_partition(changes.begin(), changes.end(), is_reboot);
  return changes;
}

bool is_reboot(const FactChange& change) {
  return change.what == boot_fact || change.what == reported_boot_fact;
}

bool is_other_event(std::string_view what) {
  return what.starts_with(event_fact);
}

std::vector<std::string> change_phrases(const std::vector<FactChange>& changes) {
  constexpr std::string_view reboot = "a reboot";
  std::vector<std::string> phrases;
  std::map<std::string, std::vector<std::string>> subjects;
  for (const FactChange& change : changes) {
    const std::string phrase =
        is_reboot(change) ? std::string{reboot}
        : is_other_event(change.what)
            ? fmt::format("\"{}\"", change.after)
            : fmt::format("a change of {} from {} to {}", change.what, change.before, change.after);
    if (subjects.try_emplace(phrase).second) phrases.push_back(phrase);
    if (!change.subject.empty()) add_once(subjects[phrase], change.subject);
  }
  for (std::string& phrase : phrases) {
    const std::string where = list_in_words(subjects[phrase], 4);
    if (!where.empty()) phrase += fmt::format(" {} {}", phrase == reboot ? "of" : "on", where);
  }
  return phrases;
}

}  // namespace pairqual::diagnosis

#include "matrix/history/conditions.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/sorted.hpp"
#include "base/text.hpp"

namespace pairqual::diagnosis {
namespace {

constexpr std::string_view boot_fact = "boot_id";

}  // namespace

AttemptConditions::AttemptConditions(const AttemptTable& table) : table_{table} {
  intern({});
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
      const auto [entry, is_new] =
          fact_indexes_.try_emplace({what, value}, static_cast<FactIndex>(facts_.size()));
      if (is_new) facts_.push_back(&entry->first);
      Known& own = by_subject[subject];
      (what == boot_fact ? own.boot : own.versions).push_back(entry->second);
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

AttemptConditions::Stamp AttemptConditions::stamp_of(const Row& row) const {
  const Pair pair = row.link().pair;
  Stamp stamp;
  for (const End end : both_ends) {
    const auto side = static_cast<std::size_t>(end);
    const Listing host = listing_of(row, host_subject(table_.host_of(pair[end])));
    stamp.boots[side] = host.boot;
    stamp.versions[2 * side] = host.versions;
    stamp.versions[2 * side + 1] = listing_of(row, pair[end]).versions;
  }
  return stamp;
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
  return change.what == boot_fact;
}

std::vector<std::string> change_phrases(const std::vector<FactChange>& changes) {
  constexpr std::string_view reboot = "a reboot";
  std::vector<std::string> phrases;
  std::map<std::string, std::vector<std::string>> subjects;
  for (const FactChange& change : changes) {
    const std::string phrase =
        is_reboot(change)
            ? std::string{reboot}
            : fmt::format("a change of {} from {} to {}", change.what, change.before, change.after);
    if (subjects.try_emplace(phrase).second) phrases.push_back(phrase);
    if (!change.subject.empty()) subjects[phrase].push_back(change.subject);
  }
  for (std::string& phrase : phrases) {
    const std::string where = list_in_words(subjects[phrase], 4);
    if (!where.empty()) phrase += fmt::format(" {} {}", phrase == reboot ? "of" : "on", where);
  }
  return phrases;
}

}  // namespace pairqual::diagnosis

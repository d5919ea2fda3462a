#include "matrix/history/conditions.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "matrix/history/chronology.hpp"

namespace pairqual::diagnosis {
namespace {

constexpr std::string_view boot_fact = "boot_id";

// What an inventory knows is how it differs from one that knows only the names.
std::vector<InventoryChange> known_facts(const Inventory& inventory) {
  Inventory blank;
  for (const HostInventory& host : inventory.hosts) {
    HostInventory& named = blank.hosts.emplace_back(HostInventory{.name = host.name});
    for (const DeviceInventory& device : host.devices) named.devices.push_back({device.name});
  }
  std::vector<InventoryChange> facts = inventory_changes(blank, inventory);
  std::erase_if(facts, [](const InventoryChange& fact) {
    return fact.after == unknown_fact || fact.after.empty() || fact.what == "guid";
  });
  return facts;
}

}  // namespace

AttemptConditions::AttemptConditions(const AttemptTable& table) : table_{table} {
  for (const std::string& host : table.hosts()) {
    host_subjects_.emplace(host, table.devices().size() + host_subjects_.size());
  }
  intern({});
  for (const StoredRun& run : table.runs()) {
    auto& own = listings_.emplace_back();
    for (const Inventory& inventory : run.record.inventories) own.push_back(list(inventory));
  }
}

std::vector<AttemptConditions::Listing> AttemptConditions::list(const Inventory& inventory) {
  struct Facts {
    std::vector<FactIndex> versions;
    std::vector<FactIndex> boot;
  };
  std::map<std::uint32_t, Facts> by_subject;
  for (InventoryChange& known : known_facts(inventory)) {
    std::optional<std::uint32_t> subject = table_.find_device(known.subject);
    if (const auto host = host_subjects_.find(known.subject); host != host_subjects_.end()) {
      subject = host->second;
    }
    if (!subject) continue;
    const auto [entry, is_new] = fact_indexes_.try_emplace(
        {std::move(known.what), std::move(known.after)}, static_cast<FactIndex>(facts_.size()));
    if (is_new) facts_.push_back(&entry->first);
    Facts& own = by_subject[*subject];
    (entry->first.what == boot_fact ? own.boot : own.versions).push_back(entry->second);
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

AttemptConditions::Listing AttemptConditions::list_in_words(const Row& row,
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
    const Listing host = list_in_words(row, table_.devices().size() + table_.host_of(pair[end]));
    stamp.boots[side] = host.boot;
    stamp.versions[2 * side] = host.versions;
    stamp.versions[2 * side + 1] = list_in_words(row, pair[end]).versions;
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
    add(table_.hosts()[host], list_in_words(row, table_.devices().size() + host));
    add(table_.devices()[row.pair[end]], list_in_words(row, row.pair[end]));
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

// Renames devices so that, across runs, one name means one card.
#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "matrix/history/chronology.hpp"
#include "matrix/history/selection.hpp"
#include "matrix/topology/device_name.hpp"

namespace pairqual {
namespace {

using Renames = std::unordered_map<std::string, std::string>;

std::string tagged(const std::string& name, std::string tag) {
  std::erase(tag, ':');
  DeviceName parsed = DeviceName::parse(name);
  parsed.device += "@" + tag;
  return parsed.full();
}

template <class Name>
void rename(Name& name, const Renames& renames) {
  if (const auto found = renames.find(name); found != renames.end()) name = found->second;
}

// One set of renames for each inventory. The plan follows the last.
void rename_devices(StoredRun& run, const std::vector<Renames>& by_inventory) {
  if (std::ranges::all_of(by_inventory, &Renames::empty)) return;
  const auto renames_of = [&](std::size_t inventory) -> const Renames& {
    return by_inventory[std::min(inventory, by_inventory.size() - 1)];
  };
  for (Attempt& attempt : run.attempts) {
    rename(attempt.initiator, renames_of(attempt.inventory));
    rename(attempt.target, renames_of(attempt.inventory));
  }
  RunRecord& record = run.record;
  for (std::size_t index = 0; index < record.inventories.size(); ++index) {
    for (HostInventory& host : record.inventories[index].hosts) {
      for (DeviceInventory& device : host.devices) rename(device.name, renames_of(index));
    }
  }
  for (std::string& device : record.plan.devices) rename(device, by_inventory.back());
  for (UntestedDevice& untested : record.untested_devices) {
    rename(untested.device, by_inventory.back());
  }
}

void for_each_device(const Inventory& inventory, const auto& visit) {
  for (const HostInventory& host : inventory.hosts) std::ranges::for_each(host.devices, visit);
}

class CardRegister {
 public:
  explicit CardRegister(std::span<const StoredRun> runs) {
    for_each_inventory(runs, [&](const Inventory& inventory) {
      std::unordered_set<std::string> seen;
      for_each_device(inventory, [&](const DeviceInventory& device) {
        if (std::string key = card_key(device); !seen.insert(key).second) shared_.insert(key);
      });
    });
    for_each_inventory(runs, [&](const Inventory& inventory) {
      for_each_device(inventory, [&](const DeviceInventory& device) {
        const std::string key = key_of(device);
        if (key.empty()) return;
        last_seen_[key] = {device.name, device.guid};
        last_holder_[device.name] = key;
        holder_.try_emplace(device.name, key);
      });
    });
  }

  // Call it for each inventory, oldest first. A device whose GUID could not be read is taken for
  // the card that had its name before.
  Renames renames_for(const Inventory& inventory, HistorySelection& selection) {
    Renames renames;
    std::unordered_set<std::string> present;
    for_each_device(inventory, [&](const DeviceInventory& one) { present.insert(key_of(one)); });
    for_each_device(inventory, [&](const DeviceInventory& device) {
      const auto holder = holder_.find(device.name);
      if (holder == holder_.end()) return;
      const std::string key = key_of(device);
      if (key.empty() && present.contains(holder->second)) return;
      if (!key.empty()) holder->second = key;
      const Card& card = last_seen_.at(holder->second);
      const bool replaced = last_holder_.at(card.name) != holder->second;
      const std::string now = replaced ? tagged(card.name, card.guid) : card.name;
      if (now == device.name) return;
      renames[device.name] = now;
      if (replaced) selection.replaced.insert(now);
      if (!noted_.insert(device.name + "\n" + now).second) return;
      selection.notes.push_back(
          replaced
              ? fmt::format("{} is now a different card, with a new history; the old card is {}",
                            card.name, now)
              : fmt::format("{} was named {} before: both have the same GUID", now, device.name));
    });
    return renames;
  }

 private:
  struct Card {
    std::string name;
    std::string guid;
  };

  static void for_each_inventory(std::span<const StoredRun> runs, const auto& visit) {
    for (const StoredRun& run : runs) {
      if (!run.record.names_labels()) std::ranges::for_each(run.record.inventories, visit);
    }
  }

  [[nodiscard]] std::string key_of(const DeviceInventory& device) const {
    std::string key = card_key(device);
    return shared_.contains(key) ? "" : key;
  }

  std::unordered_set<std::string> shared_;  // keys that two devices had at once, so no identities
  std::unordered_map<std::string, Card> last_seen_;           // by key
  std::unordered_map<std::string, std::string> last_holder_;  // a key, by name
  std::unordered_map<std::string, std::string> holder_;       // the same, as of the run at hand
  std::unordered_set<std::string> noted_;
};

void add_devices_of(const StoredRun& run, std::unordered_set<std::string>& devices) {
  devices.insert(run.record.plan.devices.begin(), run.record.plan.devices.end());
  for (const Attempt& attempt : run.attempts) {
    devices.insert(attempt.initiator);
    devices.insert(attempt.target);
  }
}

}  // namespace

std::string card_key(const DeviceInventory& device) {
  if (device.guid == unknown_fact || device.guid.find_first_not_of("0:x") == std::string::npos) {
    return {};
  }
  const DeviceName name = DeviceName::parse(device.name);
  return fmt::format("{}/{}/{}", device.guid, name.port, device.software ? name.host : "");
}

void follow_guids(HistorySelection& selection, Timestamp now) {
  const auto is_future = [&](const StoredRun& run) {
    return diagnosis::lies_ahead(run.record, now);
  };
  const std::span<StoredRun> past{selection.runs.begin(),
                                  std::ranges::find_if(selection.runs, is_future)};
  if (past.size() < 2) return;
  CardRegister cards{past};
  for (StoredRun& run : past) {
    if (run.record.names_labels()) continue;
    std::vector<Renames> renames;
    for (const Inventory& inventory : run.record.inventories) {
      renames.push_back(cards.renames_for(inventory, selection));
    }
    rename_devices(run, renames);
  }
}

void keep_labels_apart(HistorySelection& selection) {
  const auto has_labels = [](const StoredRun& run) { return run.record.names_labels(); };
  const std::size_t count = std::ranges::count_if(selection.runs, has_labels);
  if (count == 0 || count == selection.runs.size()) return;
  std::unordered_set<std::string> labels;
  std::unordered_set<std::string> devices;
  for (const StoredRun& run : selection.runs) {
    add_devices_of(run, has_labels(run) ? labels : devices);
  }
  std::vector<Renames> renames(1);
  for (const std::string& label : labels) {
    if (devices.contains(label)) renames[0][label] = tagged(label, "label");
  }
  if (renames[0].empty()) return;
  for (StoredRun& run : selection.runs) {
    if (has_labels(run)) rename_devices(run, renames);
  }
  selection.notes.emplace_back(
      "NAME@label is a label from exec or import, and is counted separately from the device NAME");
}

}  // namespace pairqual

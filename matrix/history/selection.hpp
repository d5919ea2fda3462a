// Which runs and attempts a history is made of.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "matrix/records/run_record.hpp"
#include "matrix/topology/device_name.hpp"

namespace pairqual {

struct HistoryFilter {
  std::optional<Timestamp> since;
  std::vector<std::string> hosts;   // globs; a pair is kept if either end is on such a host
  std::vector<std::string> cases;   // globs
  std::vector<DeviceName> devices;  // patterns; a pair is kept if both ends are such devices
  std::set<std::string> failing;    // devices among those, whose pairs are kept with any peer
  std::map<std::string, std::string> labels;  // a run needs all of them
  bool synthetic = false;  // take the synthetic runs, even where there are real ones

  // Whether one of `devices` stands for it, or there are none.
  [[nodiscard]] bool lists(const std::string& device) const;
};

// As device_matches(). A result that names no host may be of any.
bool stands_for(DeviceName pattern, const std::string& device);

struct HistorySelection {
  std::vector<StoredRun> runs;     // oldest first, their devices under the names that they have now
  std::set<std::string> replaced;  // the devices whose names have gone to other cards
  std::vector<std::string> notes;  // what was left out or renamed
};

HistorySelection select_history(std::vector<StoredRun> runs, const HistoryFilter& filter,
                                Timestamp now = now_utc());

// What a card is known by. Empty where there is no GUID, or one of zeros, as virtual functions
// often have. A software device's is made up on its host, so the same one elsewhere is another
// device's.
std::string card_key(const DeviceInventory& device);

// A card gets the name that it had last. If another card has since taken that name, it becomes
// NAME@GUID and is listed as replaced. The runs must be oldest first. One that is dated in
// the future does not show which card came last, and keeps its names.
void follow_guids(HistorySelection& selection, Timestamp now);

// A label of `exec` or `import` that is spelt like a verbs device becomes NAME@label.
void keep_labels_apart(HistorySelection& selection);

}  // namespace pairqual

// The boots and versions under which each attempt ran.
#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "matrix/history/host_event.hpp"
#include "matrix/outcomes/attempt_table.hpp"

namespace pairqual::diagnosis {

using FactIndex = std::uint32_t;

struct KnownFact {
  std::string what;
  std::string value;

  auto operator<=>(const KnownFact&) const = default;
};

// Values by host or device, and then by what they are of.
using FactsBySubject = std::map<std::pair<std::string, std::string>, std::string>;

// A fact that could not be read is left out, so it neither starts an epoch nor clears a version.
class AttemptConditions {
 public:
  using Versions = std::array<std::uint32_t, 6>;  // of each end's host, device and events

  // Equal for two attempts on a link if they ran under the same facts.
  struct Stamp {
    Versions versions{};
    std::array<std::uint32_t, 4> boots{};  // with the events that are no versions

    bool operator==(const Stamp&) const = default;
  };

  // The same for one end of an attempt. Each is a set, for facts_in().
  struct EndStamp {
    std::uint32_t boot = 0;
    std::uint32_t host = 0;
    std::uint32_t device = 0;
    std::uint32_t event_versions = 0;
    std::uint32_t other_events = 0;
  };

  // A version that a run recorded wins over that of an event.
  AttemptConditions(const AttemptTable& table, std::span<const HostEvent> events);

  [[nodiscard]] Stamp stamp_of(const Row& row) const;
  [[nodiscard]] EndStamp stamp_of(const Row& row, End end) const;
  [[nodiscard]] const std::vector<FactIndex>& facts_in(std::uint32_t set) const {
    return *sets_[set];
  }
  [[nodiscard]] FactsBySubject facts_of(const Row& row) const;
  // Those of both ends, sorted.
  [[nodiscard]] std::vector<FactIndex> versions_of(const Stamp& stamp) const;
  [[nodiscard]] const KnownFact& fact(FactIndex index) const { return *facts_[index]; }

 private:
  struct Listing {
    std::uint32_t subject = 0;  // a device's index, or a host's after those
    std::uint32_t versions = 0;
    std::uint32_t boot = 0;
  };

  std::vector<Listing> list(const Inventory& inventory);
  // Each listing holds from its time on.
  using Timeline = std::vector<std::pair<Timestamp, Listing>>;
  Timeline timeline_of(const std::vector<const HostEvent*>& events);
  [[nodiscard]] Listing events_before(const Row& row, HostIndex host) const;
  FactIndex index_of(const std::string& what, const std::string& value);
  std::uint32_t intern(std::vector<FactIndex> set);
  [[nodiscard]] Listing listing_of(const Row& row, std::size_t subject) const;
  [[nodiscard]] std::uint32_t host_subject(HostIndex host) const {
    return static_cast<std::uint32_t>(table_.devices().size()) + host;
  }

  const AttemptTable& table_;
  std::map<std::vector<const HostEvent*>, Timeline> timelines_;
  std::vector<const Timeline*> host_timelines_;
  std::map<KnownFact, FactIndex> fact_indexes_;
  std::vector<const KnownFact*> facts_;
  std::map<std::vector<FactIndex>, std::uint32_t> set_indexes_;
  std::vector<const std::vector<FactIndex>*> sets_;          // the first is empty
  std::vector<std::vector<std::vector<Listing>>> listings_;  // by run, then by inventory
};

// The facts that both know, and that differ.
std::vector<FactChange> fact_changes(const FactsBySubject& before, const FactsBySubject& after);
bool is_reboot(const FactChange& change);
// Whether it is one of the events that are neither a reboot nor a version.
bool is_other_event(std::string_view what);
// One for each different change, whatever its subjects: "a reboot of node1", "a change of hcomm
// from 9.2 to 9.3 on node1".
std::vector<std::string> change_phrases(const std::vector<FactChange>& changes);

}  // namespace pairqual::diagnosis

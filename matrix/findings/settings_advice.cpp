// The settings that decide whether any packet gets through, with the commands that try others.
#include <fmt/format.h>

#include <algorithm>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "matrix/findings/card_advice.hpp"
#include "matrix/findings/commands.hpp"
#include "matrix/findings/steps.hpp"
#include "matrix/records/run_backend.hpp"

namespace pairqual::diagnosis {
namespace {

class SettingsAdvice {
 public:
  SettingsAdvice(const AttemptTable& table, const Row& failure, PerEnd<const DeviceInventory*> ends,
                 Finding& finding)
      : table_{table}, failure_{failure}, ends_{ends}, finding_{finding} {}

  void add() {
    const std::string& link_layer = ends_.initiator->link_layer;
    if (link_layer == "Ethernet") {
      add_traffic_class();
      add_gid();
    }
    if (link_layer == "InfiniBand") add_partition_key();
    if (link_layer == "Ethernet" || link_layer == "InfiniBand") add_mtu();
    if (!sweep_.varied.empty())
      offer_sweep(table_, failure_, sweep_, "which settings get through", finding_);
  }

 private:
  [[nodiscard]] std::string setting(const std::string& name) const {
    return link_setting(table_, failure_, name);
  }

  void offer(const char* label, const std::string& text, const FlagValue& changed) {
    finding_.observations.push_back(
        {label, text, run_command(table_, failure_, failure_.pair, changed)});
    const std::string name = changed.flag.substr(2);
    const std::string used = setting(name);
    if (to_number(used) && to_number(changed.value))
      sweep_.varied.push_back(fmt::format("{}={},{}", name, used, changed.value));
  }

  void add_traffic_class() {
    constexpr std::uint64_t common = 106;  // DSCP 26, and able to take ECN marks
    const std::uint64_t used = to_number(setting("tclass")).value_or(0);
    const std::uint64_t other = used == common ? 0 : common;
    offer("traffic class",
          fmt::format("it was {} (DSCP {}), and a switch may pass RoCE in one class only. Use that "
                      "of your jobs (NCCL_IB_TC), or try {} (DSCP {})",
                      used, used / 4, other, other / 4),
          {"--tclass", std::to_string(other)});
  }

  // The best pair of addresses other than their first choice, on one subnet if there is such.
  [[nodiscard]] std::optional<PerEnd<const PortNetwork*>> other_networks() const {
    std::optional<PerEnd<const PortNetwork*>> best;
    for (const PortNetwork& near : ends_.initiator->networks) {
      for (const PortNetwork& far : ends_.target->networks) {
        if (near.gid_type != far.gid_type || near.gid_index == ends_.initiator->gid_index ||
            far.gid_index == ends_.target->gid_index)
          continue;
        if (near.subnet == far.subnet) return PerEnd<const PortNetwork*>{&near, &far};
        if (!best) best = {&near, &far};
      }
    }
    return best;
  }

  void add_gid() {
    const DeviceInventory& own = *ends_.initiator;
    const std::string used = fmt::format("{} chose {} on {}", own.name, own.gid_type, own.subnet);
    const auto other = other_networks();
    if (!other) {
      const bool given = !setting("gid-index").empty();
      if (given) return offer("GID", used + ". Try it without --gid-index", {"--gid-index", ""});
      return finding_.observe(
          "GID", used + ". The two ends share no other address to try with --gid-index");
    }
    const PortNetwork& near = *other->initiator;
    const PortNetwork& far = *other->target;
    offer("GID", fmt::format("{}. Try {} on {}", used, near.gid_type, near.subnet),
          {"--gid-index", near.gid_index == far.gid_index
                              ? std::to_string(near.gid_index)
                              : fmt::format("{}={},{}={}", own.name, near.gid_index,
                                            ends_.target->name, far.gid_index)});
  }

  void add_partition_key() {
    const Interned key = failure_.attempt->pkey;
    if (key.empty()) return;
    for (const PartitionKey& near : ends_.initiator->pkeys) {
      const auto fits = [&](const PartitionKey& far) {
        return far.index == near.index && near.reaches(far);
      };
      if (key == near.text() || std::ranges::none_of(ends_.target->pkeys, fits)) continue;
      return offer("P_Key",
                   fmt::format("it was {}, which a switch may filter. Try {}", key, near.text()),
                   {"--pkey-index", std::to_string(near.index)});
    }
    finding_.observe("P_Key",
                     fmt::format("it was {}; check that the subnet manager lets it through", key));
  }

  void add_mtu() {
    constexpr std::uint64_t least = 256;
    constexpr std::uint64_t fits_any_ethernet = 1024;
    const std::uint64_t used = to_number(setting("mtu")).value_or(0);
    const Attempt& attempt = *failure_.attempt;
    const std::uint64_t packet = std::min(used, attempt.request_bytes.value_or(attempt.bytes));
    if (packet <= least) return;
    const std::uint64_t other = packet > fits_any_ethernet ? fits_any_ethernet : least;
    offer("MTU", fmt::format("it was {}, and a switch may pass less. Try {}", used, other),
          {"--mtu", std::to_string(other)});
  }

  const AttemptTable& table_;
  const Row& failure_;
  PerEnd<const DeviceInventory*> ends_;
  Finding& finding_;
  Sweep sweep_;
};

}  // namespace

void add_settings_advice(const AttemptTable& table, const Row& failure, Finding& finding) {
  const std::optional<FaultKind> fault = failure.attempt->fault;
  const bool lost_on_the_way = fault == FaultKind::stall || fault == FaultKind::completion_error ||
                               fault == FaultKind::connect;
  const PerEnd<const DeviceInventory*> ends{table.inventory(failure, End::initiator),
                                            table.inventory(failure, End::target)};
  if (!lost_on_the_way || failure.attempt->synthetic || is_loopback(failure.pair) ||
      table.runs()[failure.run].record.names_labels() || ends.initiator == nullptr ||
      ends.target == nullptr || is_of_cards(table, failure))
    return;
  if (!uses_queue_pairs(table.runs()[failure.run].record)) {
    if (ends.initiator->networks.empty()) return;
    return finding.observe("settings",
                           "nothing passed between two devices. The routes and the firewalls must "
                           "let connections through to any port, and in both directions");
  }
  finding.observe("settings",
                  "nothing passed between two devices. The traffic class, the GID, the P_Key and "
                  "the MTU must all be ones that the network carries");
  SettingsAdvice{table, failure, ends, finding}.add();
}

}  // namespace pairqual::diagnosis

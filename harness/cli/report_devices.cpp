#include "harness/cli/report_devices.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "harness/access/grant.hpp"
#include "harness/system/console.hpp"
#include "harness/system/proc_files.hpp"
#include "matrix/history/device_pick.hpp"
#include "matrix/topology/name_patterns.hpp"

namespace pairqual {
namespace {

constexpr std::size_t most_candidates = 16'384;

// Traffic between the groups of DEVICE_GROUPS hangs. A card that is in none meets no other.
std::size_t group_of_card(const std::string& card, std::size_t position) {
  const std::vector<std::string> groups =
      split(process_variable("DEVICE_GROUPS").value_or(""), ';');
  if (groups.empty() || !to_number(card)) return 0;
  const auto own = std::ranges::find_if(
      groups, [&](const std::string& group) { return contains(expand_ranges(group), card); });
  return static_cast<std::size_t>(own - groups.begin()) + (own == groups.end() ? position : 0);
}

std::vector<std::string> with_wildcards_filled(std::vector<std::string> cards,
                                               const HistorySelection& selection) {
  std::set<std::string, bool (*)(std::string_view, std::string_view)> known{natural_less};
  for (const StoredRun& run : selection.runs) {
    for (const Attempt& attempt : run.attempts)
      known.insert({attempt.initiator.str(), attempt.target.str()});
  }
  if (cards.empty()) cards = {"*"};
  std::vector<std::string> filled;
  for (const std::string& card : cards) {
    if (!has_wildcard(card)) filled.push_back(card);
    for (const std::string& device : known) {
      if (has_wildcard(card) && !selection.replaced.contains(device) &&
          stands_for(DeviceName::parse(card), device))
        filled.push_back(device.substr(0, device.rfind("@label")));  // that name stands for both
    }
  }
  std::set<std::string> seen;
  std::erase_if(filled, [&](const std::string& card) { return !seen.insert(card).second; });
  return filled;
}

// A card's number means something only on its own host. Without --host that is this one, if the job
// has a grant or the history knows this host.
std::vector<DeviceName> card_patterns(std::span<const std::string> cards,
                                      const HistoryFilter& filter,
                                      std::span<const StoredRun> runs) {
  std::string hosts = join(filter.hosts, ",");
  std::set<std::string> known;
  for (const StoredRun& run : runs) {
    for (const Inventory& inventory : run.record.inventories) {
      for (const HostInventory& host : inventory.hosts) known.insert(host.name);
    }
  }
  const std::string own = own_host_name();
  const auto is_own = [&](const std::string& host) { return host_matches(own, host); };
  if (hosts.empty() && (process_variable("TASK_DEVICE") || std::ranges::any_of(known, is_own)))
    hosts = own;
  if (filter.hosts.empty() && hosts == own && !known.empty() && !known.contains("") &&
      std::ranges::none_of(known, is_own))
    print_notice(fmt::format(
        "the history has no result of this host, {}; if it has another name there, give --host",
        own));
  bool on_every_host = false;
  auto patterns = transformed(cards, [&](const std::string& card) {
    DeviceName pattern = DeviceName::parse(card);
    if (!pattern.host.empty() || !to_number(pattern.device)) return pattern;
    pattern.host = hosts;
    on_every_host = hosts.empty();
    return pattern;
  });
  if (on_every_host && known.size() > 1)
    print_notice("the numbers in --devices mean those cards on every host; choose one with --host");
  return patterns;
}

}  // namespace

std::vector<std::string> listed_cards(const std::string& list) {
  const std::optional<Grant> grant =
      list.empty() || list == process_variable("TASK_DEVICE") ? read_grant() : std::nullopt;
  if (grant && !grant->problem.empty()) throw InputError(grant->problem);
  if (grant) return transformed(grant->cards, [](Card card) { return std::to_string(card); });
  std::vector<std::string> cards;
  for (const std::string& item : expand_ranges(list)) {
    if (item.empty() || item.starts_with('^') || item.find(' ') != std::string::npos)
      throw InputError(fmt::format(
          "--devices: '{}' is not a list such as 5,6 or 0-3 or node1/mlx5_0,node1/mlx5_1", list));
    check_pattern(item);
    const std::string card = item.starts_with('=') ? item.substr(1) : item;
    add_once(cards, to_number(card) ? std::to_string(*to_number(card)) : card);
  }
  return cards;
}

void choose_cards(const std::string& list, const std::vector<StoredRun>& runs,
                  HistoryOptions& options) {
  HistoryFilter& filter = options.filter;
  std::vector<DeviceName> patterns = card_patterns(listed_cards(list), filter, runs);
  filter.failing = failing_devices(select_history(runs, filter, options.now), options);
  filter.devices = std::move(patterns);
  std::erase_if(filter.failing, [&](const std::string& device) { return !filter.lists(device); });
}

std::string picked_cards(std::vector<StoredRun> runs, const HistoryOptions& options,
                         std::vector<std::string> cards, std::size_t count) {
  HistorySelection selection = select_history(std::move(runs), options.filter, options.now);
  cards = with_wildcards_filled(std::move(cards), selection);
  if (cards.size() < count)
    throw InputError(fmt::format("--pick {}: there {} only {} to pick from", count,
                                 cards.size() == 1 ? "is" : "are",
                                 count_of(cards.size(), "device")));
  if (cards.size() > most_candidates)
    throw InputError(fmt::format("--pick takes at most {} devices", most_candidates));
  std::vector<PickCandidate> candidates;
  for (DeviceName& pattern : card_patterns(cards, options.filter, selection.runs))
    candidates.push_back(
        {std::move(pattern), group_of_card(cards[candidates.size()], candidates.size())});
  const std::optional<DevicePick> pick = pick_devices(selection, options, candidates, count);
  if (!pick) {
    print_notice(fmt::format("no {} of {} are free of bad pairs; --list bad shows those", count,
                             short_list(cards, 16)));
    return {};
  }
  if (!pick->all_pairs_passed)
    print_notice("these have no bad pair, but not all of their pairs have been tested");
  return printable(join(transformed(pick->chosen, [&](std::size_t index) { return cards[index]; }),
                        ",")) +
         "\n";
}

}  // namespace pairqual

#include "harness/transport/verbs/bond.hpp"

#include "base/files.hpp"
#include "base/text.hpp"

namespace pairqual {
namespace {

std::filesystem::path interface_folder(const std::string& interface) {
  return std::filesystem::path{"/sys/class/net"} / interface;
}

std::vector<std::string> member_names(const std::string& interface) {
  return split(read_first_line(interface_folder(interface) / "bonding/slaves").value_or(""), ' ');
}

std::optional<std::uint64_t> times_down(const std::string& member) {
  return read_number(interface_folder(member) / "carrier_down_count");
}

}  // namespace

std::vector<BondMember> bond_members(const std::string& interface) {
  std::vector<BondMember> members;
  for (const std::string& name : member_names(interface)) {
    const std::filesystem::path folder = interface_folder(name);
    // With no link monitor, a bond calls every member up. With ARP probes it knows more.
    BondMember& member = members.emplace_back(
        BondMember{name, read_number(folder / "carrier") == 1 &&
                             read_first_line(folder / "bonding_slave/mii_status") != "down"});
    if (const auto megabits = read_number(folder / "speed"); megabits && member.up)
      member.rate_gbps = static_cast<double>(*megabits) / 1000;
  }
  return members;
}

BondWatch::BondWatch(const std::string& interface) {
  for (const std::string& member : member_names(interface)) {
    if (const auto count = times_down(member)) times_down_[member] = *count;
  }
}

void BondWatch::add_events(std::vector<AsyncEvent>& events) {
  for (auto& [member, count] : times_down_) {
    const std::uint64_t before = std::exchange(count, times_down(member).value_or(count));
    if (count > before)
      events.push_back({.time = now_utc(), .event = "bond member down", .member = member});
  }
}

}  // namespace pairqual

// The --vary that would show whether a failure follows the size or a link setting.
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <map>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "matrix/findings/commands.hpp"
#include "matrix/findings/steps.hpp"
#include "matrix/records/link_setting_names.hpp"

namespace pairqual::diagnosis {
namespace {

// As users type it: 512, 64K.
std::string typed_size(std::uint64_t bytes) {
  if (bytes % 1_MiB == 0) return fmt::format("{}M", bytes / 1_MiB);
  return bytes % 1_KiB == 0 ? fmt::format("{}K", bytes / 1_KiB) : std::to_string(bytes);
}

}  // namespace

std::string link_setting(const AttemptTable& table, const Row& row, const std::string& name) {
  const Variant::Values varied = row.attempt->variant.values();
  const auto& settings = table.runs()[row.run].record.settings;
  for (const Variant::Values* texts : {&varied, &settings}) {
    const auto found = texts->find(name);
    if (found != texts->end() && !contains(names("automatic", "varied"), found->second))
      return found->second;
  }
  const PerEnd<const DeviceInventory*> ends{table.inventory(row, End::initiator),
                                            table.inventory(row, End::target)};
  if (name != "mtu" || ends.initiator == nullptr || ends.target == nullptr) return "";
  const auto mtu = std::min(ends.initiator->mtu_bytes, ends.target->mtu_bytes);
  return mtu ? std::to_string(*mtu) : "";
}

void offer_sweep(const AttemptTable& table, const Row& failure, const Sweep& sweep,
                 std::string_view shows, Finding& finding) {
  const std::string command = sweep_command(table, failure, sweep);
  if (command.empty()) return;
  finding.next_step +=
      fmt::format("{}To see {}, run with --vary {}", finding.next_step.empty() ? "" : ". ", shows,
                  join(sweep.varied, " --vary "));
  // The test that decides between rivals comes first.
  if (finding.next_command.empty())
    finding.next_command = command;
  else
    finding.observations.push_back({"sweep", "this shows " + std::string{shows}, command});
}

void offer_size_sweep(const AttemptTable& table, const Row& failure, std::uint64_t passes_to,
                      std::uint64_t fails_from, Finding& finding) {
  constexpr std::uint64_t usual_mtu = 1024;  // it fits the 1,500 bytes of a plain Ethernet frame
  constexpr std::uint64_t largest_mtu = 4_KiB;
  const Attempt& attempt = *failure.attempt;
  const Variant::Values varied = attempt.variant.values();
  Sweep sweep;
  if (!varied.contains("size") && !varied.contains("bw-size")) {
    sweep = {{fmt::format("size={}..{}", typed_size(std::bit_floor(passes_to)),
                          typed_size(std::bit_ceil(fails_from)))},
             attempt.op == "get" || attempt.op == "send" ? attempt.op.str() : "put"};
  }
  const std::uint64_t mtu = to_number(link_setting(table, failure, "mtu")).value_or(0);
  const std::uint64_t smaller =
      std::clamp<std::uint64_t>(std::bit_floor(passes_to), 256, usual_mtu);
  const bool may_be_mtu = passes_to < largest_mtu && smaller < mtu && !varied.contains("mtu");
  if (may_be_mtu) sweep.varied.push_back(fmt::format("mtu={},{}", smaller, mtu));
  if (sweep.varied.empty()) return;
  offer_sweep(table, failure, sweep,
              !may_be_mtu        ? "at which size it begins"
              : sweep.op.empty() ? "whether the MTU is the cause"
                                 : "at which size it begins, and whether the MTU is the cause",
              finding);
}

void offer_setting_sweep(const AttemptTable& table, const Row& failure, Finding& finding) {
  if (table.runs().size() < 2 || !table.runs()[failure.run].record.made_by("run")) return;
  const std::span<const Row> rows = table.find_cell(failure.link(), failure.workload)->rows;
  const auto other = std::find_if(rows.rbegin(), rows.rend(), [](const Row& row) {
    return row.attempt->outcome == Outcome::pass;
  });
  const auto passes_as_it_failed = [&](const Row& row) {
    return row.attempt->outcome == Outcome::pass && row.run >= failure.run &&
           row.attempt->workload == failure.attempt->workload;
  };
  if (other == rows.rend() || std::ranges::any_of(rows, passes_as_it_failed)) return;
  Sweep sweep;
  for (const std::string_view name : link_setting_names) {
    const std::string passed = link_setting(table, *other, std::string{name});
    const std::string failed = link_setting(table, failure, std::string{name});
    const bool plain = !contains(passed + failed, '=') && !passed.empty() && !failed.empty();
    if (plain && passed != failed)
      sweep.varied.push_back(fmt::format("{}={},{}", name, passed, failed));
  }
  if (!sweep.varied.empty())
    offer_sweep(table, failure, sweep, "why it passed in a run with other settings", finding);
}

}  // namespace pairqual::diagnosis

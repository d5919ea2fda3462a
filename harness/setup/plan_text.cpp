// describe_plan(): what a dry run prints.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "harness/setup/preparation.hpp"
#include "harness/setup/steps.hpp"
#include "matrix/findings/commands.hpp"
#include "matrix/records/memory_choice.hpp"
#include "matrix/records/pair_count.hpp"
#include "reports/text/text_layout.hpp"
#include "reports/text/wording.hpp"

namespace pairqual {
namespace {

std::string pair_lines(const Preparation& prepared, const std::vector<Pair>& pairs, bool directed) {
  constexpr std::size_t max_listed = 64;
  std::string lines;
  for (const Pair pair : std::span{pairs}.first(std::min(pairs.size(), max_listed))) {
    lines +=
        fmt::format("  {}\n", pair_name(prepared.fleet.devices[pair.initiator].name.full(),
                                        prepared.fleet.devices[pair.target].name.full(), directed));
  }
  if (pairs.size() > max_listed) lines += fmt::format("  and {} more\n", pairs.size() - max_listed);
  return lines;
}

std::string command_lines(const PlanOptions& options) {
  std::string lines = fmt::format("Command: {}\n", pasteable(command_line(options.command->words)));
  for (std::size_t index = 0; index < options.varied.size(); ++index)
    lines += fmt::format("  with {}\n", options.variant_of(index).text());
  return lines;
}

std::string case_lines(const PlanOptions& options) {
  std::size_t width = 32;
  for (const Case& workload : options.cases) width = std::max(width, workload.name.size());
  std::string lines =
      fmt::format("{:<{}}{:>12}{:>20}\n", "Case", width, "Payload", "Memory per device");
  for (const Case& workload : options.cases) {
    lines +=
        fmt::format("{:<{}}{:>12}{:>20}\n", workload.name, width,
                    format_size(payload_bytes(workload)), format_size(memory_needed(workload)));
  }
  return lines;
}

std::string gpu_lines(const Fleet& fleet) {
  constexpr std::size_t max_lines = 32;
  std::vector<std::string> lines;
  for (const Device& device : fleet.devices) {
    for (const auto& [choice, gpu] : device.described.inventory.gpus) {
      lines.push_back(fmt::format("{}, --memory {}: card {} at {}, {}", device.name.full(), choice,
                                  gpu.number, gpu.pci_address, via_text(gpu.via)));
    }
  }
  return lines.empty() ? "" : "\n" + short_list(lines, max_lines, "\n") + "\n";
}

std::string load_lines(const Preparation& prepared, const PlanOptions& options) {
  std::string lines;
  for (const Case& workload : options.load_cases()) {
    std::size_t rounds = 0;
    std::size_t max_pairs = 0;
    for (const LoadRound& round : prepared.load) {
      if (round.case_name != workload.name) continue;
      ++rounds;
      max_pairs = std::max(max_pairs, round.pairs.size());
    }
    lines += max_pairs < 2
                 ? fmt::format("{} cannot run: no load round can be made from these pairs\n",
                               workload.name)
                 : fmt::format("{} runs in {} of up to {} pairs at once\n", workload.name,
                               count_of(rounds, "load round"), max_pairs);
  }
  return lines.empty() ? "" : "\n" + lines;
}

}  // namespace

std::string describe_plan(const Preparation& prepared, const PlanOptions& options, bool synthetic) {
  const Fleet& fleet = prepared.fleet;
  const std::vector<Pair> pairs = prepared.pairs.planned.list();
  std::string text = fmt::format(
      "Dry run{}: nothing is sent.\n\n{} on {}, {}:\n{}\n", synthetic ? " (synthetic)" : "",
      count_of(fleet.devices.size(), "device"), count_of(fleet.hosts.size(), "host"),
      count_pairs(pairs.size(), !options.pairs.undirected),
      pair_lines(prepared, pairs, !options.pairs.undirected));
  text += options.command ? command_lines(options)
                          : case_lines(options) + gpu_lines(fleet) + load_lines(prepared, options);
  const Estimate forecast = estimate_run(prepared, options);
  text += fmt::format(
      "\n{}; estimated time {}: {}\n",
      count_of((pairs.size() * options.pair_cases().size() + attempts_in(prepared.load)) *
                   options.repeat,
               "attempt"),
      options.command ? "at most" : "if all pass", format_duration(forecast.total));
  for (const std::string& quicker : forecast.quicker) text += fmt::format("  {}\n", quicker);
  for (const auto& [device, problem] : prepared.set_aside) {
    text += fmt::format("Untested: {}: {}\n", device, problem.reason);
    if (!problem.command.empty()) text += fmt::format("  {}\n", pasteable(problem.command));
  }
  for (const std::string& warning : prepared.warnings)
    text += fmt::format("Warning: {}\n", warning);
  return printable(text);
}

}  // namespace pairqual

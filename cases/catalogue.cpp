#include "cases/catalogue.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <tuple>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "cases/builder.hpp"
#include "cases/families.hpp"

namespace pairqual {

std::vector<Case> catalogue(const BandwidthShape& bandwidth) {
  std::vector<Case> all;
  add_transfer_cases(all);
  add_domain_cases(all);
  add_operation_cases(all);
  add_queue_cases(all);
  add_speed_cases(all, bandwidth);
  add_large_cases(all);
  add_load_cases(all, bandwidth);
  all.push_back(soak(0));
  // Within a level: small cases in the order written, then timed ones, then large ones by size,
  // then those that load the fabric.
  const auto cost = [](const Case& workload) {
    const std::uint64_t bytes = payload_bytes(workload);
    return std::tuple{workload.level, workload.load, bytes < 128_MiB ? 0 : std::bit_width(bytes),
                      is_measured(workload) || is_streamed(workload)};
  };
  std::ranges::stable_sort(all, {}, cost);
  return all;
}

std::vector<Case> cases_of_level(std::vector<Case> all, Level level) {
  std::erase_if(all, [&](const Case& workload) { return workload.level > level; });
  return all;
}

std::vector<Case> cases_named(std::vector<Case> all, std::span<const std::string> patterns) {
  std::vector<std::string_view> valid;
  valid.reserve(all.size());
  for (const Case& workload : all) valid.push_back(workload.name);
  // A case that is in no level needs gigabytes or a second backend, is random, or is one more load
  // on the fabric, so a wildcard does not bring it in.
  const auto matches = [](const std::string& pattern, const Case& workload) {
    return workload.level == Level::by_name ? pattern == workload.name
                                            : glob_matches(pattern, workload.name);
  };
  for (const std::string& pattern : patterns) {
    if (std::ranges::none_of(all, [&](const Case& each) { return matches(pattern, each); })) {
      throw_unknown("case", pattern, valid);
    }
  }
  std::erase_if(all, [&](const Case& workload) {
    return std::ranges::none_of(patterns,
                                [&](const auto& each) { return matches(each, workload); });
  });
  return all;
}

Case one_off(const OneOff& request, std::span<const std::string> varied) {
  const std::uint64_t requests = std::uint64_t{request.queues} * request.depth;
  const std::uint64_t spread =
      is_atomic(request.action) ? 8 : (request.bytes + requests - 1) / requests;
  std::string size = lower_case(format_size(request.bytes));
  // The name is the case's identity in a history, so it must differ for any two sizes.
  size = size.find('.') == std::string::npos ? size.erase(size.find(' '), 1)
                                             : fmt::format("{}b", request.bytes);
  std::string name = "custom";
  const auto add = [&](std::string_view flag, std::string_view part) {
    if (!contains(varied, flag)) name += fmt::format(".{}", part);
  };
  add("op", name_of(request.action));
  add("size", size);
  add("qps", fmt::format("q{}", request.queues));
  add("depth", fmt::format("d{}", request.depth));
  if (request.chunk) add("chunk", fmt::format("c{}", *request.chunk));
  CaseBuilder c{std::move(name), Level::by_name, "Given on the command line"};
  c.open({.queues = request.queues, .depth = request.depth});
  c.verify(c.transfer(request.action, {.bytes = request.bytes,
                                       .posting = {.chunk = request.chunk.value_or(spread),
                                                   .queues = request.queues,
                                                   .measure = Measure::bandwidth}}));
  Case built = c.build();
  built.origin = Origin::flags;
  return built;
}

Action parse_operation(std::string_view name) {
  std::vector<std::string_view> valid;
  for (const Action action : {Action::put, Action::get, Action::send, Action::put_immediate,
                              Action::fetch_add, Action::compare_swap}) {
    if (name_of(action) == name) return action;
    valid.push_back(name_of(action));
  }
  throw_unknown("operation", name, valid);
}

}  // namespace pairqual

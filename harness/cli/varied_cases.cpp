// --vary for `run`: which cases a name shapes, and the case that each variant makes of them.
#include <fmt/format.h>

#include <algorithm>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "harness/cli/flag_groups.hpp"
#include "matrix/records/link_setting_names.hpp"
#include "matrix/records/memory_choice.hpp"

namespace pairqual {
namespace {

using Values = Variant::Values;

constexpr std::size_t max_varied_cases = 4096;
constexpr auto shape_names = names("size", "qps", "depth");
constexpr auto other_names = names("op", "chunk", "bw-size", "bw-qps", "bw-depth", "bw-time",
                                   "no-relaxed-ordering", "memory");

bool is_timed_case(const Case& one) {
  return one.origin == Origin::catalogue && takes_bandwidth_shape(one.name);
}

bool is_latency_case(const Case& one) {
  return one.origin == Origin::catalogue && one.name.starts_with("lat.");
}

bool holds_for_every_case(std::string_view name) {
  return name == memory_setting || contains(link_setting_names, name);
}

bool shapes(std::string_view name, const Case& one) {
  if (holds_for_every_case(name)) return true;
  if (name == "no-relaxed-ordering") return only_sends_at_full_speed(one);
  if (name.starts_with("bw-")) return is_timed_case(one);
  return one.origin == Origin::flags ||
         (contains(shape_names, name) && (is_timed_case(one) || is_latency_case(one)));
}

// One spelling, so that a history knows a variant again.
std::string usual_value(const std::string& name, const std::string& value) {
  if (name == "op") return value;
  if (name == memory_setting) return usual_memory_choice(value);
  if (name == "rdma-cm" || name == "no-relaxed-ordering")
    return is_switched_on({.name = name, .value = value}, "a value") ? "yes" : "no";
  if (name == "bw-time") return fmt::format("{:g}s", parse_duration(value).count());
  const bool is_size = name.ends_with("size") || name == "chunk" || name == "mtu";
  return std::to_string(is_size ? parse_size(value) : parse_number(value, 0, UINT64_MAX));
}

void check_name(const std::string& name, const GivenFlags& given, std::span<const Case> cases) {
  std::vector<std::string_view> valid{shape_names.begin(), shape_names.end()};
  valid.insert(valid.end(), link_setting_names.begin(), link_setting_names.end());
  valid.insert(valid.end(), other_names.begin(), other_names.end());
  if (!contains(valid, name)) throw InputError(unknown_name_text("name", name, valid));
  for (const std::string& flag : {"--" + name, "--bw-" + name}) {
    if (has_flag(given, flag))
      throw InputError(fmt::format("{} sets the same thing; give only one of the two", flag));
  }
  if (std::ranges::any_of(cases, [&](const Case& one) { return shapes(name, one); })) return;
  const char* const wanted = contains(shape_names, name)
                                 ? "bw.*, lat.*, load.*, stream.verified and --op"
                             : name == "op" || name == "chunk" ? "the transfer of --op"
                                                               : "bw.*, load.* and stream.verified";
  throw InputError(fmt::format("it shapes only {}, and the chosen cases have none", wanted));
}

void put_in_usual_form(VariedNames& varied, const GivenFlags& given, std::span<const Case> cases) {
  for (VariedName& one : varied) {
    try {
      check_name(one.name, given, cases);
      if (contains(varied, "bw-" + one.name, &VariedName::name))
        throw InputError(fmt::format("bw-{} sets the same thing; give only one", one.name));
      for (const std::string& value : std::exchange(one.values, {}))
        add_once(one.values, usual_value(one.name, value));
    } catch (const InputError& error) {
      throw InputError(fmt::format("--vary {}: {}", one.name, error.what()));
    }
  }
}

// The flags of a run, as they would be with one variant's values in place of --vary.
class VariantFlags {
 public:
  VariantFlags(CaseFlags cases, const RunOptions& options, const Case& plain, const Values& values)
      : cases_{std::move(cases)}, link_{options.native.link}, given_{options.record.settings} {
    Flags flags{"run", ""};
    cases_.declare(flags);
    cases_.declare_one_off(flags);
    declare_link_flags(flags, link_);
    flags.value("--gid-index", "", "", [&](const std::string& text) {
      link_.gid_index = static_cast<std::uint32_t>(parse_number(text, 0, UINT8_MAX));
    });
    flags.value("--memory", "", "", [&](const std::string& text) {
      link_.memory = parse_enum<MemoryKind>("memory", text.substr(0, text.find(':')));
    });
    given_.erase(memory_setting);  // only `values` tell, since a control has none
    for (const auto& [name, value] : values) {
      const bool as_bw = contains(shape_names, name) && plain.origin == Origin::catalogue;
      const std::string flag = as_bw ? "bw-" + name : name;
      given_[flag] = value;
      if (value != "no") flags.named(flag, "--vary").set(value);
    }
    if (link_.rdma_cm && (given_.contains("sl") || given_.contains("pkey-index")))
      throw InputError("rdma_cm takes sl and pkey-index from the route, so they cannot be set");
  }

  [[nodiscard]] const LinkSettings& link() const { return link_; }

  // Under the name that it would have without --vary.
  Case shaped(const Case& plain, const Values& values) {
    if (plain.origin == Origin::flags) return one_off(cases_.own_transfer().value());
    BandwidthShape shape = cases_.bandwidth();
    if (is_latency_case(plain)) {
      shape = {values.contains("size") ? shape.request_bytes : latency_shape.request_bytes,
               values.contains("qps") ? shape.queues : latency_shape.queues,
               values.contains("depth") ? shape.depth : latency_shape.depth};
      for (const auto& [name, value] : values) {
        if (contains(shape_names, name)) latency_parts_[name] = value;
      }
    } else if (!is_timed_case(plain)) {
      return plain;
    } else if (!given_.contains("bw-depth") && changes_bytes_in_flight(values)) {
      shape.depth = depth_for_usual_bytes(shape);
      given_["bw-depth"] = std::to_string(shape.depth);
    }
    return reshaped(plain, shape);
  }

  [[nodiscard]] Workload workload_of(const Case& shaped) const {
    return case_workload(
        shaped.name, given_,
        shaped.origin == Origin::file ? fmt::format("{:016x}", shaped.written_steps) : "",
        latency_parts_);
  }

 private:
  static bool changes_bytes_in_flight(const Values& values) {
    return std::ranges::any_of(values, [](const auto& entry) {
      return entry.first.ends_with("size") || entry.first.ends_with("qps");
    });
  }

  // At the usual depth, requests of 8 MiB would need 2 GiB at each end.
  static std::uint32_t depth_for_usual_bytes(const BandwidthShape& shape) {
    constexpr BandwidthShape usual;
    constexpr std::uint64_t bytes = usual.request_bytes * usual.queues * usual.depth;
    const std::uint32_t deepest = std::min(usual.depth, max_request_slots / shape.queues / 2);
    return static_cast<std::uint32_t>(
        std::clamp<std::uint64_t>(bytes / shape.request_bytes / shape.queues, 2, deepest));
  }

  CaseFlags cases_;
  LinkSettings link_;
  Workload::Texts given_;
  Workload::Texts latency_parts_;
};

void add_variant(const Case& plain, const Values& values, const CaseFlags& cases,
                 RunOptions& options) {
  VariantFlags flags{cases, options, plain, values};
  Case shaped = flags.shaped(plain, values);
  Workload workload = flags.workload_of(shaped);
  workload.variant = Variant{values};
  shaped.name = workload.case_name = workload.variant.added_to(plain.name);
  if (!values.empty()) {
    Values of_the_link = values;
    std::erase_if(of_the_link, [](const auto& one) { return !holds_for_every_case(one.first); });
    options.plan.varied[shaped.name] = {workload.variant, Variant{of_the_link}};
    options.native.varied_links[shaped.name] = flags.link();
  }
  options.plan.cases.push_back(std::move(shaped));
  options.record.workloads.push_back(std::move(workload));
}

// What a case in a GPU's memory becomes as a control. It is in no plan.
void add_host_control(const Case& plain, Values values, const CaseFlags& cases,
                      RunOptions& options) {
  values.erase(memory_setting);
  VariantFlags flags{cases, options, plain, values};
  Workload workload = flags.workload_of(flags.shaped(plain, values));
  workload.variant = Variant{values};
  workload.case_name = workload.variant.added_to(plain.name);
  if (options.native.varied_links.try_emplace(workload.case_name, flags.link()).second)
    options.record.workloads.push_back(std::move(workload));
}

// Gives whether the plan lacks host memory.
bool take_memory_choices(const CaseFlags& cases, VariedNames& varied, FleetOptions& fleet) {
  if (cases.memory() != host_memory_choice) varied.push_back({memory_setting, {cases.memory()}});
  const auto given = std::ranges::find(varied, memory_setting, &VariedName::name);
  if (given == varied.end()) return false;
  fleet.memories = given->values;
  return std::erase(fleet.memories, host_memory_choice) == 0;
}

}  // namespace

void plan_cases(const std::vector<Case>& chosen, const CaseFlags& cases, const GivenFlags& given,
                RunOptions& options) {
  VariedNames varied = cases.varied();
  put_in_usual_form(varied, given, chosen);
  check_hooks(varied, options);
  const bool needs_controls = take_memory_choices(cases, varied, options.fleet);
  for (const Case& plain : chosen) {
    VariedNames own = varied;
    std::erase_if(own, [&](const VariedName& one) { return !shapes(one.name, plain); });
    for (const Values& values : product_of(own)) {
      try {
        add_variant(plain, values, cases, options);
        if (needs_controls) add_host_control(plain, values, cases, options);
      } catch (const InputError& error) {
        throw InputError(fmt::format("--vary {}: {}", Variant{values}.text(), error.what()));
      }
      if (!varied.empty() && options.plan.cases.size() > max_varied_cases) {
        throw InputError(
            fmt::format("--vary: the variants make more than {} cases; choose fewer "
                        "with --cases",
                        max_varied_cases));
      }
    }
  }
}

}  // namespace pairqual

#include <fmt/format.h>

#include <algorithm>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "cases/catalogue.hpp"
#include "harness/cli/flag_groups.hpp"
#include "matrix/records/attempt.hpp"
#include "matrix/records/memory_choice.hpp"
#include "reports/input/text_file.hpp"

namespace pairqual {
namespace {

std::uint32_t count_up_to(const std::string& text, std::uint32_t maximum) {
  return static_cast<std::uint32_t>(parse_number(text, 1, maximum));
}

std::uint64_t size_up_to(const std::string& text, std::uint64_t maximum) {
  const std::uint64_t bytes = parse_size(text);
  if (bytes == 0 || bytes > maximum)
    throw InputError(fmt::format("'{}' is not from 1 byte to {}", text, format_size(maximum)));
  return bytes;
}

void add_from_file(const std::string& path, std::vector<Case>& all,
                   std::vector<std::string>& names_added) {
  const std::string text = read_text_file(path).text;
  try {
    for (Case& workload : parse_case_file(text)) {
      if (workload.name == device_check_case || contains(all, workload.name, &Case::name)) {
        throw InputError(fmt::format("name: there is a case called '{}' already", workload.name));
      }
      names_added.push_back(workload.name);
      all.push_back(std::move(workload));
    }
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", path, error.what()));
  }
}

}  // namespace

void CaseFlags::declare(Flags& flags) {
  flags.value("--level", "LEVEL", "quick, standard or full (a run's default is standard)",
              [this](const std::string& text) {
                level_ = find_enum<Level>(text);
                if (!level_ || level_ == Level::by_name)
                  throw_unknown("level", text, names("quick", "standard", "full"));
              });
  flags.values(
      "--cases", "GLOB,...", "Only these cases (the cases command lists them)",
      [this](const std::string& text) {
        if (contains(text, '[') && contains(text, '='))
          throw InputError(
              "give a variant as its case and its values, as in --cases bw.put --vary size=4096");
        for (const std::string& pattern : split(text.empty() ? "," : text, ','))
          patterns_.emplace_back(trim(pattern));
      });
  flags.list("--case-file", "FILE",
             "Your own cases, in JSON; all of them run unless --cases selects some", files_);
  flags.value(
      "--bw-size", "SIZE", "Size of each request in bw.*, load.* and stream.verified (64K)",
      [this](const std::string& text) { bandwidth_.request_bytes = size_up_to(text, 1_GiB); });
  flags.value("--bw-qps", "N", "Queue pairs in those cases (2)",
              number_into(bandwidth_.queues, 1, max_queues));
  flags.value("--bw-depth", "N", "Requests in flight on each of their queue pairs (128)",
              number_into(bandwidth_.depth, 1, 16384));
  flags.value("--bw-time", "T", "How long those cases send (500ms)",
              duration_into(bandwidth_.time));
}

void CaseFlags::declare_one_off(Flags& flags) {
  flags.value(
      "--op", "OP",
      "Run one transfer of your own: put, get, send, put-immediate, fetch-add or compare-swap",
      [this](const std::string& text) { one_off().action = parse_operation(text); });
  flags.value("--size", "SIZE", "Its total size (64K)",
              [this](const std::string& text) { one_off().bytes = size_up_to(text, 1024_GiB); });
  flags.value("--qps", "N", "Its queue pairs (1)", [this](const std::string& text) {
    one_off().queues = count_up_to(text, max_queues);
  });
  flags.value("--depth", "N", "Its requests in flight on each queue pair (1)",
              [this](const std::string& text) { one_off().depth = count_up_to(text, 16384); });
  flags.value("--chunk", "SIZE", "Size of each request (the size divided by --qps and --depth)",
              [this](const std::string& text) { one_off().chunk = size_up_to(text, 1_GiB); });
}

void CaseFlags::declare_memory(Flags& flags) {
  flags.value("--memory", "KIND",
              "Where the buffers lie: host (default), cuda (the GPU nearest to each device), "
              "cuda:N or cuda:PCI-ADDRESS",
              [this](const std::string& text) { memory_ = usual_memory_choice(text); });
}

void CaseFlags::declare_vary(Flags& flags, RecordOptions& record) {
  Flag& flag = declare_vary_flag(
      flags,
      "Run with each value of size, qps, depth, memory, mtu or another link setting; 2..8M doubles",
      varied_, record);
  flag.set = [this, read = flag.set](const std::string& text) {
    read(text);
    std::string& name = varied_.back().name;
    name = lower_case(name);
    std::ranges::replace(name, '_', '-');
    if (name == "gid") name = "gid-index";
    if (std::ranges::count(varied_, name, &VariedName::name) > 1)
      throw InputError(name + " is given more than once");
    if (name == "op" || name == "chunk") one_off();
  };
}

std::vector<Case> CaseFlags::chosen(Level fallback) const {
  if (level_ && named())
    throw InputError(
        "--level cannot be used with --cases, --case-file or --op: give one or the other");
  std::vector<Case> all = catalogue(bandwidth_);
  std::vector<std::string> users_own;
  for (const std::string& path : files_) add_from_file(path, all, users_own);
  if (one_off_) {
    all.push_back(pairqual::one_off(*one_off_, texts_of(varied_, &VariedName::name)));
    users_own.push_back(all.back().name);
  }
  if (!named()) return cases_of_level(all, level_.value_or(fallback));
  std::vector<Case> cases = cases_named(all, patterns_.empty() ? users_own : patterns_);
  std::ranges::stable_sort(cases, {}, &Case::load);
  return cases;
}

}  // namespace pairqual

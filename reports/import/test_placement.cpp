// place_tests: which devices a test ran on.
#include <fmt/format.h>

#include "base/regex.hpp"
#include "reports/import/sources.hpp"
#include "reports/input/text_file.hpp"

namespace pairqual {
namespace {

Regex compile_device_pattern(const std::string& pattern) {
  Regex regex{pattern, Regex::Reading::ecmascript};
  if (regex.group_count() == 2) return regex;
  throw InputError("it needs two groups, one for each device, as in '(\\d+)_to_(\\d+)'");
}

// On a match, A and B replace the devices in `name`, so that all pairs share one case name.
bool take_devices(Regex& pattern, std::string& name, Circumstances& where) {
  const auto groups = pattern.find(name);
  if (!groups) return false;
  const std::string_view first = groups->at(1);
  const std::string_view second = groups->at(2);
  if (first.empty() || second.empty() || first.data() + first.size() > second.data()) return false;
  where.devices = {std::string{first}, std::string{second}};
  where.directed = true;
  const std::size_t first_at = first.data() - name.data();
  name.replace(second.data() - name.data(), second.size(), "B")
      .replace(first_at, first.size(), "A");
  return true;
}

Circumstances from_properties(const TestResult& test) {
  const auto property = [&](const char* name) {
    const auto found = test.properties.find(name);
    return found == test.properties.end() ? std::string{} : found->second;
  };
  Circumstances where{.host = property("host"), .run = property("run"), .boot = property("boot")};
  if (!property("initiator").empty()) {
    where.devices = {read_device("initiator", property("initiator")),
                     read_device("target", property("target"))};
    where.directed = property("directed") != "false";
  } else {
    where.devices = read_device_list(property("devices"));
  }
  constexpr std::string_view prefix = "version.";
  for (const auto& [name, value] : test.properties) {
    if (name.starts_with(prefix)) where.versions[name.substr(prefix.size())] = value;
  }
  return where;
}

}  // namespace

void check_device_pattern(const std::string& pattern) {
  compile_device_pattern(pattern);
}

Circumstances devices_of_file(std::string path, const ImportOptions& options) {
  Circumstances where{.devices = options.defaults.devices, .directed = options.defaults.directed};
  if (options.pattern.empty()) return where;
  Regex pattern = compile_device_pattern(options.pattern);
  take_devices(pattern, path, where);
  return where;
}

void place_tests(std::span<const TestResult> tests, const std::string& path,
                 const ImportOptions& options, RunBuilder& builder) {
  std::optional<Regex> pattern;
  if (!options.pattern.empty()) pattern = compile_device_pattern(options.pattern);
  for (const TestResult& test : tests) {
    try {
      SourceResult result{.case_name = test.name,
                          .verdict = {test.outcome},
                          .reason = test.message,
                          .seconds = test.seconds,
                          .where = from_properties(test)};
      Circumstances& where = result.where;
      if (pattern && where.devices.empty() && !take_devices(*pattern, result.case_name, where)) {
        std::string file_name = path;
        take_devices(*pattern, file_name, where);
      }
      // A framework's own host name may be a container's, so --host outranks it.
      if (where.host.empty() && options.defaults.host.empty()) where.host = test.host;
      if (!test.time.empty()) where.time = builder.time_in(test.time, options.dates);
      builder.add(std::move(result));
    } catch (const InputError& error) {
      const std::string problem = fmt::format("{}: {}", excerpt(test.name), error.what());
      if (test.line > 0) throw LineError(test.line, problem);
      throw InputError(problem);
    }
  }
}

}  // namespace pairqual

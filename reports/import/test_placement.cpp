// place_tests: which devices a test ran on.
#include <fmt/core.h>

#include <regex>

#include "reports/import/sources.hpp"
#include "reports/input/text_file.hpp"

namespace pairqual {
namespace {

// The library matches by recursion, so what it is given must be short.
constexpr std::size_t longest_matched_bytes = 1024;

std::regex compile(const std::string& pattern) {
  try {
    std::regex compiled{pattern};
    if (compiled.mark_count() == 2) return compiled;
  } catch (const std::regex_error& error) {
    throw InputError(fmt::format("'{}' is no regular expression: {}", pattern, error.what()));
  }
  throw InputError("it needs two groups, one for each device, as in '(\\d+)_to_(\\d+)'");
}

// On a match, the devices in `name` give way to A and B, so that all pairs share one case name.
bool take_devices(const std::regex& pattern, std::string& name, Circumstances& where) {
  std::smatch match;
  if (name.size() > longest_matched_bytes || !std::regex_search(name, match, pattern) ||
      match.length(1) == 0 || match.length(2) == 0 || match[1].second > match[2].first) {
    return false;
  }
  where.devices = {match.str(1), match.str(2)};
  where.directed = true;
  name = std::string{name.cbegin(), match[1].first} + "A" +
         std::string{match[1].second, match[2].first} + "B" +
         std::string{match[2].second, name.cend()};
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
  compile(pattern);
}

void place_tests(std::span<const TestResult> tests, const std::string& path,
                 const ImportOptions& options, const ResultSink& sink) {
  std::optional<std::regex> pattern;
  if (!options.pattern.empty()) pattern = compile(options.pattern);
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
      if (!test.time.empty()) where.time = sink.read_time(test.time, options.dates);
      sink.add(std::move(result));
    } catch (const InputError& error) {
      const std::string problem = fmt::format("{}: {}", excerpt(test.name), error.what());
      if (test.line > 0) throw LineError(test.line, problem);
      throw InputError(problem);
    }
  }
}

}  // namespace pairqual

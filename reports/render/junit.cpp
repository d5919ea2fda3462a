// The part of JUnit XML that both GitLab and Jenkins read.
#include <fmt/format.h>

#include <algorithm>
#include <pugixml.hpp>
#include <sstream>

#include "reports/render/device_table.hpp"
#include "reports/render/formats.hpp"
#include "reports/text/escape.hpp"
#include "reports/text/wording.hpp"

namespace pairqual {
namespace {

using Result = JunitTest::Result;

// The library escapes markup, but passes on characters that XML forbids.
void set(pugi::xml_node node, const char* name, std::string_view value) {
  node.append_attribute(name) = clean_text(value).c_str();
}

void set_totals(pugi::xml_node node, const std::vector<JunitTest>& tests) {
  const auto count = [&](Result result) {
    return std::to_string(std::ranges::count(tests, result, &JunitTest::result));
  };
  Seconds seconds{};
  for (const JunitTest& test : tests) seconds += test.seconds;
  set(node, "tests", std::to_string(tests.size()));
  set(node, "failures", count(Result::failure));
  set(node, "errors", count(Result::error));
  set(node, "skipped", count(Result::skipped));
  set(node, "time", fmt::format("{:.3f}", seconds.count()));
}

void add_test(pugi::xml_node suite, const JunitTest& test, bool synthetic) {
  pugi::xml_node node = suite.append_child("testcase");
  // The servers list tests by this name alone, and hide the suite's properties.
  set(node, "classname", (synthetic ? "SYNTHETIC " : "") + test.subject);
  set(node, "name", test.name);
  set(node, "time", fmt::format("{:.3f}", test.seconds.count()));
  // GitLab shows an element's text, and Jenkins its message too.
  const std::string text =
      clean_text(test.details.empty() ? test.message : test.message + "\n\n" + test.details);
  if (test.result == Result::pass) {
    if (!text.empty()) node.append_child("system-out").text() = text.c_str();
    return;
  }
  constexpr auto elements = names("", "failure", "error", "skipped");
  const pugi::xml_node result =
      node.append_child(elements.at(static_cast<std::size_t>(test.result)).data());
  set(result, "message", test.message);
  if (test.result != Result::skipped) set(result, "type", test.type);
  result.text() = text.c_str();
}

}  // namespace

std::string junit_text(const JunitSuite& suite) {
  pugi::xml_document document;
  pugi::xml_node declaration = document.append_child(pugi::node_declaration);
  set(declaration, "version", "1.0");
  set(declaration, "encoding", "UTF-8");
  pugi::xml_node root = document.append_child("testsuites");
  pugi::xml_node inner = root.append_child("testsuite");
  for (const pugi::xml_node node : {root, inner}) {
    set(node, "name", suite.synthetic ? suite.name + " (SYNTHETIC)" : suite.name);
    set_totals(node, suite.tests);
  }
  if (suite.started) set(inner, "timestamp", format_time(*suite.started).substr(0, 19));
  pugi::xml_node properties = inner.append_child("properties");
  for (const auto& [name, value] : suite.properties) {
    const pugi::xml_node property = properties.append_child("property");
    set(property, "name", name);
    set(property, "value", value);
  }
  for (const JunitTest& test : suite.tests) add_test(inner, test, suite.synthetic);
  if (!suite.output.empty())
    inner.append_child("system-out").text() = clean_text(suite.output).c_str();
  std::ostringstream text;
  document.save(text, "  ");
  return text.str();
}

std::string render_junit(const Summary& summary, Runs runs) {
  JunitSuite suite{.name = "pairqual",
                   .synthetic = summary.synthetic,
                   .properties = {{"verdict", std::string{name_of(summary.verdict)}},
                                  {"tested", summary.tested},
                                  {"synthetic", summary.synthetic ? "true" : "false"},
                                  {"runs", describe_runs(runs)}},
                   .tests = junit_tests(summary, runs)};
  if (runs.size() == 1) {
    suite.started = runs.front().record.started;
    for (const auto& [name, value] : runs.front().record.labels)
      suite.properties.emplace_back("label." + name, value);
  }
  // As tests, the devices would count each failure a second time.
  suite.output = devices_text(summary, DeviceRowsShown::all, {.width = 160});
  return junit_text(suite);
}

}  // namespace pairqual

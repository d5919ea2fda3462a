// read_junit: the only code that includes pugixml for reading.
#include <fmt/format.h>

#include <algorithm>
#include <pugixml.hpp>

#include "base/regex.hpp"
#include "base/text.hpp"
#include "reports/input/runner_output.hpp"
#include "reports/input/spellings.hpp"
#include "reports/input/test_results.hpp"
#include "reports/input/text_file.hpp"

namespace pairqual {
namespace {

constexpr int deepest = 64;
constexpr std::size_t max_properties = 1000;

// Without its namespace prefix.
std::string tag_of(pugi::xml_node node) {
  const std::string_view name = node.name();
  return lower_case(name.substr(name.find(':') + 1));
}

std::string attribute(pugi::xml_node node, const char* name) {
  return std::string{trim(node.attribute(name).value())};
}

std::string text_of(pugi::xml_node node) {
  std::string text;
  for (const pugi::xml_node part : node.children()) text += part.value();
  return std::string{trim(text)};
}

std::string message_of(pugi::xml_node node) {
  std::string message = attribute(node, "message");
  if (message.empty()) message = text_of(node);
  return message.empty() ? "no message" : message_line(message);
}

// An <error> is a test that broke off, unless it says that the test never began.
Outcome outcome_of_error(pugi::xml_node node) {
  const std::string message = attribute(node, "message");
  const bool never_began = message.starts_with("failed on setup") ||
                           message.starts_with("collection failure") ||
                           attribute(node, "type") == "environment";
  return never_began ? Outcome::error : Outcome::fail;
}

// A failure outranks an error, an error a skip, and a skip a pass.
void worsen(TestResult& test, Outcome outcome, std::string message) {
  constexpr std::array order{Outcome::fail, Outcome::error, Outcome::skip, Outcome::not_applicable};
  if (std::ranges::find(order, outcome) >= std::ranges::find(order, test.outcome)) return;
  test.outcome = outcome;
  test.message = std::move(message);
}

void take_status(pugi::xml_node node, TestResult& test) {
  for (const char* name : {"status", "result"}) {
    const std::string status = lower_case(attribute(node, name));
    if (status.empty() || status == "run" || status == "completed") continue;
    const Outcome outcome = status == "suppressed" ? Outcome::skip : read_outcome(status).outcome;
    worsen(test, outcome, fmt::format("its {} is '{}'", name, status));
  }
}

// A failure in it may be one that the test expects. Its end is missing if the runner cut it short.
void take_output(std::string_view text, TestResult& test) {
  static const BuiltInRegex cut_short{R"(test output was removed since|(?i:\btruncated\b))"};
  if (text.empty()) return;
  RunnerOutput output;
  for (std::string_view rest = text; !rest.empty();) output.take(without_prefixes(take_line(rest)));
  if (!output.not_tested().empty()) worsen(test, Outcome::skip, output.not_tested());
  if (output.failed().empty() && !output.unfinished().empty() && !cut_short.matches(text))
    worsen(test, Outcome::skip, output.unfinished());
}

bool is_earlier_try(std::string_view tag) {
  return tag.starts_with("flaky") || tag.starts_with("rerun");
}

bool is_part_of_suite(std::string_view tag) {
  return tag.starts_with("testsuite") || tag == "testcase" || tag == "failure" || tag == "error";
}

// The elements at any depth, in their order, except those inside one that `is_whole`. Tools wrap
// results in elements of their own.
std::vector<pugi::xml_node> elements_in(pugi::xml_node top, bool (*is_whole)(std::string_view)) {
  std::vector<pugi::xml_node> found;
  for (pugi::xml_node node = top.first_child(); !node.empty();) {
    if (node.type() == pugi::node_element) found.push_back(node);
    if (!node.first_child().empty() && !is_whole(tag_of(node))) {
      node = node.first_child();
      continue;
    }
    while (node.next_sibling().empty() && node.parent() != top) node = node.parent();
    node = node.next_sibling();
  }
  return found;
}

std::map<std::string, std::string> attributes_of(pugi::xml_node node) {
  std::map<std::string, std::string> all;
  for (const pugi::xml_attribute given : node.attributes())
    all[lower_case(given.name())] = trim(given.value());
  return all;
}

// What --gtest_list_tests writes.
bool only_lists_tests(pugi::xml_node root) {
  const pugi::xml_node first = root.child("testsuite").child("testcase");
  return attribute(root, "name") == "AllTests" && root.attribute("failures").empty() &&
         !first.attribute("line").empty() && first.attribute("status").empty();
}

// What a suite or a test states for all within it.
void take_context(pugi::xml_node node, TestResult& context) {
  for (const pugi::xml_attribute given : node.attributes()) {
    const std::string name = lower_case(given.name());
    // A test that never started is stamped with the Unix epoch, in local time.
    const std::string_view value = trim(given.value());
    const bool never = value.starts_with("1970-") || value.starts_with("1969-");
    if (name == "timestamp" && !never) context.time = value;
    if (name == "hostname") context.host = value;
    // GoogleTest writes some properties as attributes. `time` is a duration here.
    if (name != "time") context.properties[name] = value;
  }
  for (const pugi::xml_node list : node.children()) {
    if (tag_of(list) != "properties") continue;
    for (const pugi::xml_node property : list.children()) {
      context.properties[lower_case(attribute(property, "name"))] =
          property.attribute("value").empty() ? text_of(property) : attribute(property, "value");
    }
  }
  if (context.properties.size() > max_properties) {
    throw InputError(fmt::format("a test or suite has more than {} properties", max_properties));
  }
}

class JunitReader {
 public:
  explicit JunitReader(std::string_view text) : text_{text} {}

  std::vector<TestResult> read() {
    pugi::xml_document document;
    const pugi::xml_parse_result parsed =
        document.load_buffer(text_.data(), text_.size(), pugi::parse_default, pugi::encoding_utf8);
    if (!parsed) {
      throw LineError(line_at(parsed.offset), fmt::format("bad XML: {}", parsed.description()));
    }
    for (const pugi::xml_node root : document.children()) {
      if (!tag_of(root).starts_with("testsuite")) {
        throw LineError(
            line_at(root.offset_debug()),
            fmt::format("<{}> is not JUnit's <testsuites> or <testsuite>", excerpt(root.name())));
      }
      if (only_lists_tests(root)) throw InputError("this lists tests, and holds no results");
      read_suite(root, {.outcome = Outcome::pass}, 1);
    }
    return std::move(results_);
  }

 private:
  // Offsets are asked for in rising order, so that the text is counted once.
  std::size_t line_at(std::ptrdiff_t offset) {
    const std::size_t end = std::clamp<std::size_t>(offset, counted_, text_.size());
    line_ += std::ranges::count(text_.substr(counted_, end - counted_), '\n');
    counted_ = end;
    return line_;
  }

  TestCounts read_suite(pugi::xml_node suite, TestResult context, int depth) {
    const std::size_t line = line_at(suite.offset_debug());
    if (depth > deepest) {
      throw LineError(line, fmt::format("suites are nested more than {} deep", deepest));
    }
    take_context(suite, context);
    budget_.charge(context);
    const std::size_t first = results_.size();
    TestCounts listed;
    for (const pugi::xml_node child : elements_in(suite, is_part_of_suite)) {
      const std::string tag = tag_of(child);
      if (tag.starts_with("testsuite")) listed += read_suite(child, context, depth + 1);
      if (tag != "testcase" && tag != "failure" && tag != "error") continue;
      context.line = line_at(child.offset_debug());
      budget_.charge(context);
      try {
        listed += tag == "testcase" ? read_case(child, context) : read_suite_fault(child, context);
      } catch (const InputError& error) {
        throw LineError(context.line, error.what());
      }
    }
    auto stated = attributes_of(suite);
    if (stated["name"] == "pytest" && stated.contains("hostname") && listed.tests > 0) {
      const auto counted = to_number(stated["tests"]);
      take_pytest_reruns(first, counted && *counted < listed.tests);
      stated.erase("tests");  // it counts subtests, which it does not list
    }
    context.line = line;
    if (auto missing = unlisted_tests(stated, listed, context)) {
      budget_.charge(results_.emplace_back(std::move(*missing)));
    }
    return listed;
  }

  // pytest lists a try that failed and was rerun as if it had passed. Newer releases leave it out
  // of their count, and only that tells it from a test that was asked for twice.
  void take_pytest_reruns(std::size_t first, bool uncounted) {
    for (std::size_t index = first; index + 1 < results_.size(); ++index) {
      TestResult& test = results_[index];
      const TestResult& next = results_[index + 1];
      if (test.outcome != Outcome::pass || test.name != next.name) continue;
      if (test.properties != next.properties) continue;
      worsen(test, uncounted ? Outcome::fail : Outcome::error,
             "it is listed again, as pytest does when it reruns a test that failed");
    }
  }

  TestCounts read_suite_fault(pugi::xml_node node, TestResult test) {
    test.name = "outside-any-test";
    worsen(test, Outcome::fail, message_of(node));
    results_.push_back(std::move(test));
    return {.tests = 1, .failed = 1};
  }

  TestCounts read_case(pugi::xml_node node, TestResult test) {
    take_context(node, test);
    const std::string suite = attribute(node, "classname");
    test.name = attribute(node, "name");
    if (test.name.empty()) test.name = "outside-any-test";
    if (!suite.empty() && suite != test.name) test.name = fmt::format("{}.{}", suite, test.name);
    if (const std::string time = attribute(node, "time"); !means_nothing(time)) {
      test.seconds = read_seconds(time);
    }
    const TestResult unjudged = test;
    TestCounts marks;  // some tools count these, and not the tests that have them
    std::string output;
    for (const pugi::xml_node child : elements_in(node, is_earlier_try)) {
      const std::string tag = tag_of(child);
      if (tag == "failure" || tag == "error") {
        worsen(test, tag == "error" ? outcome_of_error(child) : Outcome::fail, message_of(child));
        marks.add(Outcome::fail);
      } else if (tag == "skipped" || tag == "skip" || tag == "ignored") {
        worsen(test, Outcome::skip, message_of(child));
        marks.add(Outcome::skip);
      } else if (tag == "system-out" || tag == "system-err") {
        output += text_of(child) + '\n';
      } else if (tag == "testcase") {
        take_status(child, test);
      } else if (is_earlier_try(tag)) {
        budget_.charge(unjudged);
        worsen(results_.emplace_back(unjudged), Outcome::fail, message_of(child));
        ++marks.failed;
      }
    }
    take_output(output, test);
    take_status(node, test);
    if (marks.tests == 0) marks.add(test.outcome);
    results_.push_back(std::move(test));
    return marks;
  }

  std::string_view text_;
  std::size_t counted_ = 0;
  std::size_t line_ = 1;
  std::vector<TestResult> results_;
  ResultsBudget budget_;
};

}  // namespace

std::vector<TestResult> read_junit(std::string_view text) {
  refuse_large_document(text);
  return JunitReader{text}.read();
}

}  // namespace pairqual

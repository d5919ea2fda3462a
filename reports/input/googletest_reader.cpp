// read_googletest: what --gtest_output=json writes.
#include <fmt/format.h>

#include "base/fields.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "reports/input/spellings.hpp"
#include "reports/input/test_results.hpp"

namespace pairqual {
namespace {

// GoogleTest writes each property as one more member of the object: a string or, in newer
// releases, a number.
using Members = std::map<std::string, std::string>;

Members scalar_members(JsonCursor& object) {
  constexpr std::size_t max_members = 1000;
  const std::vector<std::string> keys = object.keys();
  if (keys.size() > max_members) object.reject(fmt::format("more than {} members", max_members));
  Members members;
  for (const std::string& key : keys) {
    auto member = object.member(key);
    if (!member) continue;
    std::string text;
    std::int64_t number = 0;
    try {
      member->holds_text() ? member->value(text) : member->value(number);
      members[lower_case(key)] = trim(member->holds_text() ? text : std::to_string(number));
    } catch (const InputError&) {
      continue;  // a list or an object is no property
    }
  }
  return members;
}

struct Message {
  std::string failure;
  std::string message;

  void fields(auto& field) { BY_NAME(field, failure, message); }
};

struct Test {
  Members members;
  std::vector<Message> failures;
  std::vector<Message> skipped;

  void json(JsonCursor& cursor) {
    JsonFields field{cursor};
    BY_NAME(field, failures, skipped);
    members = scalar_members(cursor);
    if (!members.contains("status")) {
      cursor.reject("no 'status': this lists tests, and holds no results");
    }
  }
};

struct Suite {
  Members members;
  std::vector<Test> tests;

  void json(JsonCursor& cursor) {
    JsonFields{cursor}.required("testsuite", tests);
    members = scalar_members(cursor);
  }
};

struct Report {
  Members members;
  std::vector<Suite> suites;

  void json(JsonCursor& cursor) {
    JsonFields{cursor}.required("testsuites", suites);
    members = scalar_members(cursor);
  }
};

// Gives a result the properties of its suite and report, where it has none of its own.
TestResult within(TestResult result, const Members& suite, const Report& report) {
  result.properties.insert(suite.begin(), suite.end());
  result.properties.insert(report.members.begin(), report.members.end());
  result.properties.erase("time");
  result.time = result.properties["timestamp"];
  return result;
}

TestResult result_of(Test& test) {
  Members& own = test.members;
  const std::string name = own["name"].empty() ? "outside-any-test" : own["name"];
  const std::string status = lower_case(own["status"]);
  const std::string result = lower_case(own["result"]);
  TestResult read{.name = own["classname"].empty() ? name : own["classname"] + "." + name};
  if (!own["time"].empty()) read.seconds = read_seconds(own["time"]);
  if (!test.failures.empty()) {
    read.outcome = Outcome::fail;
    read.message = message_line(test.failures.front().failure);
  } else if (status == "run" && (result.empty() || result == "completed")) {
    read.outcome = Outcome::pass;
  } else if (status == "notrun" || result == "skipped" || result == "suppressed") {
    read.message = test.skipped.empty() ? (status == "notrun" ? "disabled" : "skipped")
                                        : message_line(test.skipped.front().message);
  } else {
    throw InputError(
        fmt::format("{}: unknown status '{}' or result '{}'", read.name, status, result));
  }
  // A test that never started is stamped with 1970.
  if (status == "notrun") own.erase("timestamp");
  read.properties = std::move(own);
  return read;
}

}  // namespace

std::vector<TestResult> read_googletest(std::string_view text) {
  refuse_large_document(text);
  auto report = from_json<Report>(text);
  std::vector<TestResult> results;
  ResultsBudget budget;
  const auto add = [&](std::optional<TestResult> result, const Members& suite) {
    if (result) budget.charge(results.emplace_back(within(std::move(*result), suite, report)));
  };
  TestCounts all;
  for (Suite& suite : report.suites) {
    TestCounts listed;
    for (Test& test : suite.tests) {
      add(result_of(test), suite.members);
      listed.add(results.back().outcome);
    }
    add(unlisted_tests(suite.members, listed, {}), suite.members);
    all += listed;
  }
  add(unlisted_tests(report.members, all, {}), {});
  return results;
}

}  // namespace pairqual

// read_ci_log: a scheduler's log with one group for each test. docs/import.md shows its lines.
#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "reports/import/sources.hpp"
#include "reports/input/text_file.hpp"

namespace pairqual {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr std::string_view start_mark = "[scheduler] START ";

struct LogLine {
  std::size_t number = 0;
  std::optional<Timestamp> time;
  std::string_view text;
};

// A downloaded log starts each line with a time; `gh run view` puts the job and step before that.
LogLine without_stamp(std::string_view line, std::size_t number) {
  std::string_view rest = line;
  for (int column = 0; column < 3; ++column) {
    const std::string_view word = rest.substr(0, rest.find(' '));
    if (const auto time = parse_time(word)) return {number, time, trim(rest.substr(word.size()))};
    if (rest.find('\t') == npos) break;
    rest.remove_prefix(rest.find('\t') + 1);
  }
  return {number, std::nullopt, trim(line)};
}

// What follows the marker `name`, in either of its spellings.
std::optional<std::string_view> after_marker(std::string_view text, std::string_view name) {
  if (!text.starts_with("::") && !text.starts_with("##[")) return std::nullopt;
  for (const std::string& marker : {fmt::format("::{}::", name), fmt::format("##[{}]", name)}) {
    if (text.starts_with(marker)) return text.substr(marker.size());
  }
  return std::nullopt;
}

// The text from the last `key` up to any of `ends`.
std::string_view value_after(std::string_view text, std::string_view key, std::string_view ends) {
  const std::size_t at = text.rfind(key);
  if (at == npos) return {};
  text.remove_prefix(at + key.size());
  return text.substr(0, text.find_first_of(ends));
}

// A test as a START line, a header or a HUNG line names it.
struct Mention {
  LogLine line;
  std::string label;  // "l3 TestName (rt=RUNTIME, dev=2)"
  std::vector<std::string> devices;
  std::string pid;

  [[nodiscard]] std::string test_name() const {
    const std::string_view kind_and_name = std::string_view{label}.substr(0, label.find(" (rt="));
    return std::string{kind_and_name.substr(kind_and_name.find(' ') + 1)};
  }
  [[nodiscard]] std::string key() const { return label + join(devices, ","); }
};

Mention mention_in(const LogLine& line, std::string_view text) {
  const std::size_t list = text.rfind("devices=[");
  if (list == npos || text.find(']', list) == npos) {
    throw LineError(line.number, "the test's list of devices is missing or cut off");
  }
  std::size_t end = list;
  for (const char* next : {" nodeid=", " pid=", " [PASS", " [FAIL"}) {
    end = std::min(end, text.find(next));
  }
  Mention mention{line, std::string{trim(text.substr(0, end))},
                  read_device_list(value_after(text, "devices=[", "]")),
                  std::string{value_after(text, " pid=", " ")}};
  std::ranges::sort(mention.devices, natural_less);
  return mention;
}

std::string_view without_rules(std::string_view text) {
  text = text.substr(0, text.find_last_not_of('=') + 1);
  return trim(text.substr(std::min(text.find_first_not_of('='), text.size())));
}

// "1 passed, 2 skipped in 0.40s".
bool is_pytest_summary(std::string_view text) {
  if (!to_number(text.substr(0, text.find(' '))) && !text.starts_with("no tests ran")) return false;
  const std::string_view took = value_after(text, " in ", "s ");
  return read_decimal(took) &&
         std::ranges::any_of(names(" passed", " failed", " skipped", " deselected", " xfailed",
                                   " xpassed", " error", " warning", "no tests ran"),
                             [&](std::string_view word) { return text.find(word) != npos; });
}

// A test's group, while its lines are being read.
struct Group {
  Mention test;
  SourceResult result;
  std::uint64_t output_hash = stable_hash("");
  std::string_view first_fault;
  std::string_view summary;
  std::string_view skip;
  int depth = 1;

  void take(std::string_view text) {
    output_hash = stable_hash(text, output_hash);
    if (first_fault.empty() && text.find("sub_class=") != npos) first_fault = text;
    if (is_pytest_summary(without_rules(text))) summary = without_rules(text);
    if (announces_skip(text) || text.starts_with("[  PASSED  ] 0 tests")) skip = text;
  }

  // PASS only means that the child exited 0.
  void judge() {
    const auto counts = [&](std::string_view word) { return summary.find(word) != npos; };
    Outcome& outcome = result.verdict.outcome;
    if (outcome == Outcome::pass && counts(" failed")) {
      outcome = Outcome::fail;
      result.reason = fmt::format("marked PASS, but: {}", message_line(summary));
    } else if (outcome == Outcome::pass &&
               (!skip.empty() || (!summary.empty() && !counts(" passed")))) {
      outcome = Outcome::skip;
      result.reason = fmt::format("marked PASS, but nothing ran: {}",
                                  message_line(skip.empty() ? summary : skip));
    }
    if (outcome == Outcome::fail && !first_fault.empty()) result.reason = message_line(first_fault);
  }
};

class LogReader {
 public:
  explicit LogReader(RunBuilder& builder) : builder_{builder} {}

  void take(const LogLine& line) {
    if (line.text.starts_with(start_mark)) {
      Mention start = mention_in(line, line.text.substr(start_mark.size()));
      std::string key = start.key();
      started_[std::move(key)].push_back(std::move(start));
    } else if (const auto title = after_marker(line.text, "group")) {
      open_group(line, *title);
    } else if (group_ && after_marker(line.text, "endgroup")) {
      if (--group_->depth == 0) close_group();
    } else if (group_) {
      group_->take(line.text);
    }
  }

  void finish() {
    close_group();
    std::map<std::size_t, Mention> by_line;
    for (auto& [key, starts] : started_) {
      for (Mention& start : starts) by_line.emplace(start.line.number, std::move(start));
    }
    for (const auto& [number, start] : by_line) {
      // The job may have been cancelled, so this is no failure of the pair.
      add(start, {.reason = "it started and did not finish", .where = {.time = start.line.time}},
          0);
    }
    if (unconfirmed_ > 0) {
      builder_.warn(fmt::format("{} marked PASS had no pytest summary to show that a test ran",
                                count_of(unconfirmed_, "group")));
    }
  }

 private:
  void open_group(const LogLine& line, std::string_view title) {
    const bool hung = title.starts_with("HUNG ");
    const bool failed = title.find(" [FAIL") != npos;
    const bool judged = hung || failed || title.find(" [PASS") != npos;
    if (title.find(" (rt=") == npos && !(judged && title.find("devices=[") != npos)) {
      if (group_) ++group_->depth;
      return;
    }
    if (!judged) throw LineError(line.number, "the test's header has neither [PASS nor [FAIL");
    close_group();
    Group group{mention_in(line, title.substr(hung ? 5 : 0))};
    SourceResult& result = group.result;
    const std::string_view timed = title.substr(0, title.rfind(", devices=["));
    const std::string_view took =
        hung ? value_after(title, " elapsed=", " ") : value_after(timed, " ", " ");
    result.seconds = Seconds{read_decimal(took.substr(0, took.find('s'))).value_or(0)};
    if (hung) {
      result.verdict = {Outcome::fail, FaultKind::hang};
      result.reason = "it hung";
    } else if (failed) {
      result.verdict = {Outcome::fail};
      const std::string_view code = value_after(title, " rc=", " ,");
      if (!code.empty()) result.reason = fmt::format("it exited with {}", code);
    } else {
      result.verdict = {Outcome::pass};
    }
    take_start(group);
    group_ = std::move(group);
  }

  // A card serves one test at a time, so the header belongs to the latest START on those cards.
  void take_start(Group& group) {
    std::optional<Timestamp>& time = group.result.where.time;
    if (std::vector<Mention>& starts = started_[group.test.key()]; !starts.empty()) {
      time = starts.back().line.time;
      group.test.pid = starts.back().pid;
      starts.pop_back();
    }
    if (!time) time = group.test.line.time;
  }

  void close_group() {
    if (!group_) return;
    group_->judge();
    if (group_->result.verdict.outcome == Outcome::pass && group_->summary.empty()) ++unconfirmed_;
    add(group_->test, std::move(group_->result), group_->output_hash);
    group_.reset();
  }

  void add(const Mention& test, SourceResult result, std::uint64_t output_hash) {
    result.case_name = test.test_name();
    result.where.devices = test.devices;
    if (result.where.time || !test.pid.empty()) {
      result.fingerprint =
          fmt::format("{} {} {} {}", test.label, test.pid,
                      result.where.time ? format_time(*result.where.time) : "", output_hash);
    }
    try {
      builder_.add(std::move(result));
    } catch (const InputError& error) {
      throw LineError(test.line.number, error.what());
    }
  }

  RunBuilder& builder_;
  std::map<std::string, std::vector<Mention>> started_;  // those with no header yet
  std::optional<Group> group_;
  std::uint64_t unconfirmed_ = 0;
};

}  // namespace

bool is_ci_log(std::string_view text) {
  while (!text.empty()) {
    const std::string_view line = without_stamp(take_line(text), 0).text;
    if (line.starts_with(start_mark) || after_marker(line, "group")) return true;
  }
  return false;
}

void read_ci_log(std::string_view text, RunBuilder& builder) {
  LogReader reader{builder};
  for (std::size_t number = 1; !text.empty(); ++number) {
    reader.take(without_stamp(take_line(text), number));
  }
  reader.finish();
}

}  // namespace pairqual

// read_ci_log: a scheduler's log with one group for each test. docs/import.md shows its lines.
#include <fmt/format.h>

#include <algorithm>

#include "base/regex.hpp"
#include "base/text.hpp"
#include "reports/import/sources.hpp"
#include "reports/input/runner_output.hpp"
#include "reports/input/text_file.hpp"

namespace pairqual {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr std::string_view start_mark = "[scheduler] START ";
constexpr Seconds longest_test = std::chrono::days{3650};

struct LogLine {
  std::size_t number = 0;
  std::optional<Timestamp> time;
  std::string_view text;
};

// A downloaded log starts each line with a time; `gh run view` puts the job and step before that,
// and Jenkins puts it in brackets.
LogLine without_stamp(std::string_view line, std::size_t number) {
  std::string_view rest = line;
  for (int column = 0; column < 3; ++column) {
    const std::string_view word = rest.substr(0, rest.find(' '));
    const bool bracketed = word.starts_with('[') && word.ends_with(']');
    if (const auto time = parse_time(bracketed ? word.substr(1, word.size() - 2) : word))
      return {number, time, trim(rest.substr(word.size()))};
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

// Nothing if its list of devices is missing or cut off.
std::optional<Mention> mention_in(const LogLine& line, std::string_view text) {
  const std::size_t list = text.rfind("devices=[");
  if (list == npos || text.find(']', list) == npos) return std::nullopt;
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

// A test's group, while its lines are being read.
struct Group {
  Mention test;
  SourceResult result;
  bool too_young_to_hang = false;
  std::uint64_t output_hash = stable_hash("");
  std::string_view first_fault;
  RunnerOutput output;
  int depth = 1;

  void take(std::string_view text) {
    output_hash = stable_hash(text, output_hash);
    if (first_fault.empty() && text.find("sub_class=") != npos) first_fault = text;
    output.take(without_prefixes(text));
  }

  void overrule(Outcome outcome, std::string reason) {
    result.verdict = {outcome};
    result.reason = std::move(reason);
  }

  // PASS only means that the child exited 0, and HUNG that it was still running.
  void judge(bool output_is_whole) {
    const Outcome& outcome = result.verdict.outcome;
    if (outcome == Outcome::pass && !output.failed().empty()) {
      overrule(Outcome::fail, "marked PASS, but: " + output.failed());
    } else if (outcome == Outcome::pass && !output.not_tested().empty()) {
      overrule(Outcome::skip, "marked PASS, but nothing ran: " + output.not_tested());
    } else if (outcome == Outcome::pass && !output.unfinished().empty()) {
      overrule(Outcome::skip, "marked PASS, but " + output.unfinished());
    } else if (outcome == Outcome::pass && !output_is_whole) {
      overrule(Outcome::skip, "marked PASS, but its output is cut off");
    } else if (too_young_to_hang && first_fault.empty() && output.failed().empty()) {
      overrule(Outcome::skip, fmt::format("the session timed out only {} after it began",
                                          format_duration(result.seconds)));
    }
    if (outcome == Outcome::fail && !first_fault.empty()) result.reason = message_line(first_fault);
  }
};

class LogReader {
 public:
  explicit LogReader(RunBuilder& builder) : builder_{builder} {}

  void take(const LogLine& line) {
    take_signs_of_the_job(line);
    take_circumstances(line.text);
    last_line_ = line;
    if (line.text.starts_with(start_mark)) {
      const auto start = mention_in(line, line.text.substr(start_mark.size()));
      if (!start) return note_torn(line);
      started_[start->key()].push_back(*start);
    } else if (const auto title = after_marker(line.text, "group")) {
      open_group(line, *title);
    } else if (group_ && after_marker(line.text, "endgroup")) {
      if (--group_->depth == 0) close_group(true);
    } else if (group_) {
      group_->take(line.text);
    } else {
      if (after_marker(line.text, "endgroup")) in_other_group_ = false;
      other_output_.take(without_prefixes(line.text));
    }
  }

  void finish() {
    if (!last_line_.text.empty() && start_mark.starts_with(last_line_.text)) note_torn(last_line_);
    if (group_ && gap_.empty()) gap_ = "the log ends in the middle of a test's output";
    close_group(false);
    add_unfinished();
    if (const std::string gap = unexplained_trouble(); !gap.empty()) builder_.note_gap(gap);
    if (unconfirmed_ > 0) {
      builder_.warn(fmt::format("{} marked PASS had no pytest summary to show that a test ran",
                                count_of(unconfirmed_, "group")));
    }
  }

 private:
  void take_circumstances(std::string_view text) {
    static const BuiltInRegex machine{R"(^Machine name: '([^'/,;\[]+)'$)"};
    builder_.take_versions_from(text);
    const auto name = group_ || !text.starts_with("Machine") ? std::nullopt : machine.find(text);
    if (!name) return;
    add_unfinished();  // of the job before, where one file holds several
    builder_.set_machine(*name);
  }

  void add_unfinished() {
    std::map<std::size_t, Mention> by_line;
    for (auto& [key, starts] : started_) {
      for (Mention& start : starts) by_line.emplace(start.line.number, std::move(start));
    }
    for (const auto& [number, start] : by_line) {
      // The job may have been cancelled, so this is no failure of the pair.
      note_unfinished(start);
      add(start, {.reason = "it started and did not finish", .where = {.time = start.line.time}},
          0);
    }
    started_.clear();
  }

  // What the scheduler and the CI server say about more than one test.
  void take_signs_of_the_job(const LogLine& line) {
    static const BuiltInRegex session_timeout{
        R"(^(?:\[\w+\] )?TIMEOUT: session exceeded ([\d.]*))"};
    static const BuiltInRegex failed_phase{R"(^--- .+: (?:FAIL|TIMEOUT|HUNG)\b.* ---$)"};
    static const BuiltInRegex failed_job{
        R"(^(?:\*\*\* FAIL|ERROR: Job failed|Finished: (?:FAILURE|ABORTED)|slurmstepd.* CANCELLED )"
        R"(|(?:::error\b|##\[error\]|Error: ).*(?:\[FAIL|exit code [1-9]|cancell?ed|timed out)"
        R"(|maximum execution time|shutdown signal|lost communication)))"};
    const auto quoted = [&] {
      return fmt::format("line {}: {}", line.number, message_line(line.text));
    };
    if (const auto limit = session_timeout.find(line.text)) {
      if (const auto seconds = read_decimal(*limit)) session_limit_ = Seconds{*seconds};
      if (gap_.empty()) gap_ = "tests may not have run; " + quoted();
    } else if (failed_phase.matches(line.text)) {
      if (gap_.empty()) gap_ = "a phase failed that names no pair; " + quoted();
    } else if (!group_ && job_failure_.empty() && failed_job.matches(line.text)) {
      job_failure_ = quoted();
    }
  }

  void note_torn(const LogLine& line) {
    if (!gap_.empty()) return;
    gap_ = fmt::format("line {}: the test's outcome or list of devices is missing or cut off",
                       line.number);
  }

  // A failed test is repeated in many places, and fails its job. Without one, these are news.
  [[nodiscard]] std::string unexplained_trouble() const {
    if (!gap_.empty() || any_failed_) return gap_;
    const std::string& failure =
        other_output_.failed().empty() ? job_failure_ : other_output_.failed();
    if (!failure.empty()) return "the job failed, and no test on a pair did; " + failure;
    if (in_other_group_) return "the log ends in the middle of a step";
    return {};
  }

  // At the session's timeout, every test that is still running is called HUNG.
  [[nodiscard]] Seconds shortest_hang(const Mention& test) const {
    constexpr Seconds usually{120};
    const auto passed = longest_pass_.find(test.label);
    return std::max(std::min(usually, session_limit_ / 2),
                    passed == longest_pass_.end() ? Seconds{} : 2 * passed->second);
  }

  void open_group(const LogLine& line, std::string_view title) {
    const bool hung = title.starts_with("HUNG ");
    const bool failed = title.find(" [FAIL") != npos;
    const bool judged = hung || failed || title.find(" [PASS") != npos;
    if (title.find(" (rt=") == npos && !(judged && title.find("devices=[") != npos)) {
      if (group_) ++group_->depth;
      in_other_group_ = !group_;
      return;
    }
    if (group_) close_group(group_->output.shows_a_pass());
    in_other_group_ = false;
    std::optional<Mention> test = mention_in(line, title.substr(hung ? 5 : 0));
    if (!judged || !test) return note_torn(line);
    Group group{std::move(*test)};
    SourceResult& result = group.result;
    const std::string_view timed = title.substr(0, title.rfind(", devices=["));
    const std::string_view took =
        hung ? value_after(title, " elapsed=", " ") : value_after(timed, " ", " ");
    const std::optional<double> seconds = read_decimal(took.substr(0, took.find('s')));
    result.seconds = std::min(Seconds{seconds.value_or(0)}, longest_test);
    if (hung) {
      group.too_young_to_hang = seconds && result.seconds < shortest_hang(group.test);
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

  void close_group(bool output_is_whole) {
    if (!group_) return;
    group_->judge(output_is_whole);
    const Outcome outcome = group_->result.verdict.outcome;
    any_failed_ = any_failed_ || outcome == Outcome::fail;
    if (outcome == Outcome::pass) {
      if (!group_->output.shows_a_pass()) ++unconfirmed_;
      Seconds& longest = longest_pass_[group_->test.label];
      longest = std::max(longest, group_->result.seconds);
    } else if (group_->too_young_to_hang) {
      note_unfinished(group_->test);
    }
    add(group_->test, std::move(group_->result), group_->output_hash);
    group_.reset();
  }

  // Only a pair has an attempt that could show it.
  void note_unfinished(const Mention& test) {
    if (test.devices.size() == 2 || !gap_.empty()) return;
    gap_ = fmt::format("{} did not finish (line {})", excerpt(test.test_name()), test.line.number);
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
  LogLine last_line_;
  std::uint64_t unconfirmed_ = 0;
  std::map<std::string, Seconds> longest_pass_;  // by label
  Seconds session_limit_ = Seconds::max();

  bool any_failed_ = false;
  bool in_other_group_ = false;
  RunnerOutput other_output_;  // what is in no test's group
  std::string job_failure_;
  std::string gap_;
};

}  // namespace

bool is_ci_log(std::string_view text) {
  while (!text.empty()) {
    const std::string_view line = without_stamp(take_line(text), 0).text;
    if (line.starts_with(start_mark) || after_marker(line, "group")) return true;
  }
  return false;
}

bool has_time_stamps(std::string_view text) {
  return without_stamp(take_line(text), 0).time.has_value();
}

void read_ci_log(std::string_view text, RunBuilder& builder) {
  LogReader reader{builder};
  for (std::size_t number = 1; !text.empty(); ++number) {
    reader.take(without_stamp(take_line(text), number));
  }
  reader.finish();
}

}  // namespace pairqual

#include "harness/server/answers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <limits>

#include "base/json.hpp"
#include "base/text.hpp"
#include "matrix/topology/name_patterns.hpp"
#include "reports/text/escape.hpp"

namespace pairqual {
namespace {

constexpr std::string_view json_type = "application/json";

HttpAnswer line_answer(unsigned status, std::string text) {
  std::ranges::replace(text, '\n', ' ');
  return {.status = status, .own = clean_text(text) + '\n'};
}

// Each of these is empty if all is well.
std::string why_stuck(const WatcherState& state) {
  if (state.silence <= state.alive_timeout) return "";
  return fmt::format("the watcher has made no progress for {}", format_duration(state.silence));
}

std::string why_old(const HostReadiness& host, const WatcherState& state) {
  if (std::string stuck = why_stuck(state); !stuck.empty()) return stuck;
  if (!host.problem.empty() || state.board_age < host.fresh_for) return "";
  return host.stale.empty() ? "the results are too old" : host.stale;
}

std::string why_not_ready(const HostReadiness& host, const WatcherState& state) {
  std::string old = why_old(host, state);
  if (old.empty()) return host.problem;
  return host.problem.empty() ? old : fmt::format("{}; before that: {}", old, host.problem);
}

HttpAnswer ok_unless(const std::string& problem) {
  return problem.empty() ? line_answer(200, "ok") : line_answer(503, problem);
}

std::string percent_decoded(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool is_code = text[at] == '%' && at + 2 < text.size();
    const auto byte = is_code ? to_number(text.substr(at + 1, 2), 16) : std::nullopt;
    plain += byte ? static_cast<char>(*byte) : text[at];
    if (byte) at += 2;
  }
  return plain;
}

// A name is never a pattern here, and never goes back to the client.
HttpAnswer readiness_of_host(const std::string& name, const WatcherState& state) {
  const std::string wanted = lower_case(name);
  const bool is_name = std::ranges::all_of(
      name, [](char c) { return is_alphanumeric(c) || c == '.' || c == '-' || c == '_'; });
  std::vector<const HostReadiness*> found;
  for (const auto& [host, readiness] : state.board.hosts) {
    if (!name.empty() && lower_case(host) == wanted)
      return ok_unless(why_not_ready(readiness, state));
    if (is_name && (adds_domain(name, host) || adds_domain(host, name)))
      found.push_back(&readiness);
  }
  if (found.size() == 1) return ok_unless(why_not_ready(*found.front(), state));
  if (found.size() > 1) return line_answer(503, "several hosts have that name; add its domain");
  const std::string problem =
      state.board.hosts.empty() ? why_not_ready(state.board.all, state) : "";
  return line_answer(503, problem.empty() ? "no host of that name is watched" : problem);
}

// A question that is mistyped must not get the answer to another.
HttpAnswer readiness(std::string_view query, const WatcherState& state) {
  constexpr std::string_view key = "host=";
  if (query.empty()) return ok_unless(why_not_ready(state.board.all, state));
  if (!query.starts_with(key) || query.find('&') != std::string_view::npos)
    return line_answer(400, "the only parameter is host=NAME");
  return readiness_of_host(percent_decoded(query.substr(key.size())), state);
}

std::string live_metrics(const WatcherState& state) {
  const Board& board = state.board;
  std::string text;
  std::string_view name;
  const auto rule = [&](std::string_view next, std::string_view help) {
    name = next;
    fmt::format_to(std::back_inserter(text), "# HELP pairqual_{0} {1}\n# TYPE pairqual_{0} {2}\n",
                   name, help, name.ends_with("_total") ? "counter" : "gauge");
  };
  const auto sample = [&](std::string_view labels, const auto& value) {
    fmt::format_to(std::back_inserter(text), "pairqual_{}{{{}synthetic=\"{}\"}} {}\n", name, labels,
                   board.synthetic, value);
  };
  const auto seconds = [](Seconds time) { return fmt::format("{:.4f}", time.count()); };
  rule("watch_alive", "1 while /healthz gives 200.");
  sample("", why_stuck(state).empty() ? 1 : 0);
  rule("watch_ready", "1 while /readyz gives 200.");
  sample("", why_not_ready(board.all, state).empty() ? 1 : 0);
  rule("watch_host_ready", "1 while /readyz gives 200 for this host.");
  for (const auto& [host, one] : board.hosts)
    sample(fmt::format("host={},", metric_label(host)), why_not_ready(one, state).empty() ? 1 : 0);
  rule("watch_rounds_total", "The rounds that have ended since the watcher started.");
  sample("", board.rounds);
  rule("watch_last_round_seconds", "How long the last round took.");
  if (board.rounds > 0) sample("", seconds(board.last_round));
  rule("device_result_age_seconds",
       "Since the device's last pass or failure. +Inf if it has none.");
  for (const auto& [device, last] : board.devices) {
    sample(fmt::format("host={},device={},", metric_label(last.host), metric_label(device)),
           last.age ? seconds(*last.age + state.board_age) : "+Inf");
  }
  return text;
}

// What page/live.js asks for.
struct LiveStatus {
  std::string page;     // its tag
  std::string old;      // why the page must not be taken as current
  std::string problem;  // why the watcher is not ready otherwise

  void fields(auto& field) { BY_NAME(field, page, old, problem); }
};

HttpAnswer live_status(const WatcherState& state) {
  const LiveStatus status{
      .page = state.files.page.tag,
      .old = why_old(state.board.all, state),
      .problem = state.files.problem.empty() ? state.board.all.problem : state.files.problem};
  return {.type = json_type, .own = to_json_line(status)};
}

HttpAnswer file_answer(const ServedFile& file, std::string_view type, const WatcherState& state) {
  if (file.content) return {.type = type, .shared = file.content, .tag = file.tag};
  return line_answer(503,
                     state.files.problem.empty() ? "there is no report yet" : state.files.problem);
}

}  // namespace

HttpAnswer answer_to(std::string_view target, const WatcherState& state) {
  const std::string_view path = target.substr(0, target.find('?'));
  const ServedFiles& files = state.files;
  if (path == "/healthz") return ok_unless(why_stuck(state));
  if (path == "/readyz")
    return readiness(target.substr(std::min(path.size() + 1, target.size())), state);
  if (path == "/metrics") {
    // Without the findings, their alerts would end as if all were well.
    if (!files.metrics.content && !files.problem.empty()) return line_answer(503, files.problem);
    return {.type = "text/plain; version=0.0.4; charset=utf-8",
            .shared = files.metrics.content,
            .own = live_metrics(state)};
  }
  if (path == "/summary.json") return file_answer(files.summary, json_type, state);
  if (path == "/") return file_answer(files.page, "text/html; charset=utf-8", state);
  if (path == "/live.json") return live_status(state);
  return line_answer(404, "the paths are /, /healthz, /readyz, /metrics and /summary.json");
}

}  // namespace pairqual

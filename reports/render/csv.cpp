// One row for each pair.
#include <fmt/compile.h>

#include <unordered_map>

#include "base/text.hpp"
#include "reports/render/formats.hpp"
#include "reports/render/pair_attempts.hpp"
#include "reports/render/standings.hpp"
#include "reports/text/escape.hpp"
#include "reports/text/wording.hpp"

namespace pairqual {
namespace {

// What was not measured stays empty, and is never zero.
std::string number(const std::optional<double>& value) {
  return value ? fmt::format(FMT_COMPILE("{:.6g}"), *value) : "";
}

// Escapes each text once, however many rows hold it.
class Fields {
 public:
  const std::string& operator()(Interned text) {
    const auto [known, is_new] = known_.try_emplace(text);
    if (is_new) known->second = csv_field(text);
    return known->second;
  }

 private:
  std::unordered_map<Interned, std::string> known_;
};

std::string row(const Summary& summary, const PairHealth& pair, const Attempt* fault,
                const PairHistory* history, Fields& field) {
  const std::uint64_t judged = pair.passed + pair.failed;
  std::optional<double> failure_rate;
  if (judged > 0) failure_rate = static_cast<double>(pair.failed) / static_cast<double>(judged);
  std::string_view standing = summary.history && judged > 0 ? name_of(Standing::clean) : "";
  if (history != nullptr) standing = name_of(history->standing);
  const Speeds speeds = worst_speeds(pair);
  return fmt::format(
      FMT_COMPILE("{},{},{},{},{},{},{},{},{},{},{},{},{},{},{},{},{}"), field(pair.initiator),
      field(pair.target), pair.directed, name_of(pair.status), pair.passed, pair.failed,
      pair.skipped, pair.errors, number(failure_rate), number(speeds.gbps),
      number(speeds.latency_us), field(join(failed_cases(pair), " ")),
      fault == nullptr ? "" : field(fault_line(*fault)), field(join(pair.degraded, "; ")), standing,
      summary.synthetic, field(summary.tested));
}

}  // namespace

void render_csv(const Summary& summary, Runs runs, const TextSink& sink) {
  // Only where there are any, since a column is the one place that a table has for it.
  const std::size_t unreadable = summary.unreadable_runs.size();
  const std::string row_end = unreadable == 0 ? "\r\n" : fmt::format(",{}\r\n", unreadable);
  std::string text =
      "initiator,target,directed,status,passed,failed,skipped,errors,failure_rate,lowest_gbps,"
      "highest_latency_us,failed_cases,first_fault,degraded,standing,synthetic,tested";
  text += unreadable == 0 ? "\r\n" : ",unreadable_runs\r\n";
  const PairStandings standings{summary};
  const std::vector<const PairHealth*> pairs = all_pairs_worst_first(summary);
  const std::vector<const Attempt*> faults = first_faults_of(pairs, runs);
  Fields field;
  for (std::size_t index = 0; index < pairs.size(); ++index) {
    text += row(summary, *pairs[index], faults[index], standings.of(*pairs[index]), field);
    text += row_end;
    if (text.size() >= 64_KiB) {
      sink(text);
      text.clear();
    }
  }
  sink(text);
}

}  // namespace pairqual

// A row for each pair or, after --vary, for each pair and case.
#include <fmt/compile.h>

#include <algorithm>
#include <unordered_map>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "reports/render/formats.hpp"
#include "reports/render/pair_attempts.hpp"
#include "reports/render/standings.hpp"
#include "reports/render/sweep_view.hpp"
#include "reports/text/escape.hpp"
#include "reports/text/wording.hpp"

namespace pairqual {
namespace {

constexpr std::string_view pair_headings =
    "initiator,target,directed,status,passed,failed,skipped,errors,failure_rate,lowest_gbps,"
    "highest_latency_us,failed_cases,first_fault,degraded,standing,synthetic,tested";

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

// Hands on its text in pieces.
class CsvWriter {
 public:
  explicit CsvWriter(const TextSink& sink) : sink_{sink} {}

  void add_row(std::string_view first, std::string_view rest) {
    text_.append(first).append(rest).append("\r\n");
    if (text_.size() >= 64_KiB) flush();
  }
  void flush() {
    sink_(text_);
    text_.clear();
  }

 private:
  const TextSink& sink_;
  std::string text_;
};

// The case, a column for each name that any sweep varies, and the figures. Each text starts with
// a comma.
class VariantColumns {
 public:
  explicit VariantColumns(const Summary& summary) {
    for (const VariedCase& sweep : summary.sweeps) {
      for (const std::string& name : sweep.names) add_once(names_, name);
    }
    for (const VariedCase& sweep : summary.sweeps) {
      for (const CaseVariant& one : sweep.variants)
        known_.emplace(one.case_name, case_cells(sweep.case_name, one.variant));
    }
  }

  [[nodiscard]] std::string headings() const {
    const std::string figures = join(names_of(Figure{}), ",");
    const auto taken =
        split(fmt::format("{},unreadable_runs,case,variant,{}", pair_headings, figures), ',');
    const auto own = texts_of(names_, [&](const std::string& name) {
      return csv_field(contains(taken, lower_case(name)) ? "vary." + name : name) + ",";
    });
    return fmt::format(",case,variant,{}{}", join(own, ""), figures);
  }

  std::string cells(Interned case_name, const SweepPoint& point) {
    const auto [known, is_new] = known_.try_emplace(case_name);
    if (is_new) known->second = case_cells(case_name, {});
    std::string text = known->second;
    for (const Figure figure : all_figures) text.append(",").append(number(point[figure]));
    return text;
  }

 private:
  [[nodiscard]] std::string case_cells(std::string_view plain_case, Variant variant) const {
    std::string text = fmt::format(",{},{}", csv_field(plain_case), csv_field(variant.text()));
    Variant::Values values = variant.values();
    for (const std::string& name : names_) text.append(",").append(csv_field(values[name]));
    return text;
  }

  std::vector<std::string> names_;
  std::unordered_map<Interned, std::string> known_;
};

// One case of a pair, which it may never have run.
struct PairCase {
  Interned name;
  SweepPoint point;
  Interned launch;
};

using PairVariants = std::unordered_map<const PairHealth*, std::vector<PairCase>>;

PairVariants variants_by_pair(const Summary& summary) {
  std::vector<SweepView> views = sweep_views(summary);
  std::ranges::sort(views, {}, &SweepView::sweep);
  PairVariants by_pair;
  for (const SweepView& view : views) {
    for (const SweepPair& one : view.pairs) {
      std::vector<PairCase>& cases = by_pair[one.pair];
      for (std::size_t index = 0; index < one.points.size(); ++index) {
        const CaseVariant& variant = view.sweep->variants[index];
        cases.push_back({variant.case_name, one.points[index], variant.launch});
      }
    }
  }
  return by_pair;
}

// A program that passed is shown by the rows of its table. A row with no case keeps what the
// pair's status says and none of its cases does.
std::vector<PairCase> with_other_cases(const PairHealth& pair, std::vector<PairCase> cases) {
  for (const CaseHealth& health : pair.cases) {
    if (health.curve) continue;
    if (health.status != Status::pass || !contains(cases, health.case_name, &PairCase::launch))
      cases.push_back({health.case_name, {&health, health.status}});
  }
  const auto is_open = [](const PairCase& one) {
    return concern_rank(one.point.recorded()) <= concern_rank(Status::untested);
  };
  if (cases.empty() || (pair.status == Status::incomplete && std::ranges::none_of(cases, is_open)))
    cases.push_back({{}, {nullptr, pair.status}});
  return cases;
}

// The pair as it would be with only this case.
PairHealth narrowed(const PairHealth& pair, const SweepPoint& point) {
  PairHealth one{.initiator = pair.initiator,
                 .target = pair.target,
                 .directed = pair.directed,
                 .status = point.recorded()};
  if (point.health == nullptr) return one;
  CaseHealth& health = one.cases.edit().emplace_back(*point.health);
  health.variant = {};  // so that worst_speeds() counts it
  one.passed = health.passed;
  one.failed = health.failed;
  one.skipped = health.skipped;
  one.errors = health.errors;
  if (health.status == Status::degraded) one.degraded = pair.degraded;
  return one;
}

void add_case_rows(const Summary& summary, Runs runs, const std::string& last, CsvWriter& out,
                   VariantColumns& columns) {
  PairVariants variants = variants_by_pair(summary);
  const PairStandings standings{summary};
  const std::vector<const PairHealth*> pairs = all_pairs_worst_first(summary);
  const auto last_faulty = std::find_if(pairs.rbegin(), pairs.rend(), [](const PairHealth* pair) {
    return pair->failed + pair->errors > 0;
  });
  auto attempts = attempts_of({pairs.begin(), last_faulty.base()}, runs);
  attempts.lists.resize(pairs.size());
  Fields field;
  for (std::size_t index = 0; index < pairs.size(); ++index) {
    const PairHealth& pair = *pairs[index];
    std::unordered_map<Interned, std::vector<RunAttempt>> by_case;
    for (const RunAttempt& one : attempts[index]) by_case[one.attempt->case_name].push_back(one);
    for (const PairCase& one : with_other_cases(pair, std::move(variants[&pair]))) {
      const RunAttempt* fault =
          first_fault_of(by_case[one.point.health == nullptr ? one.launch : one.name]);
      out.add_row(row(summary, narrowed(pair, one.point),
                      fault == nullptr ? nullptr : fault->attempt, standings.of(pair), field),
                  last + columns.cells(one.name, one.point));
    }
  }
}

void add_pair_rows(const Summary& summary, Runs runs, const std::string& last, CsvWriter& out) {
  const PairStandings standings{summary};
  const std::vector<const PairHealth*> pairs = all_pairs_worst_first(summary);
  const std::vector<const Attempt*> faults =
      first_faults_of(pairs, runs, NamePositions{summary.cases});
  Fields field;
  for (std::size_t index = 0; index < pairs.size(); ++index) {
    out.add_row(row(summary, *pairs[index], faults[index], standings.of(*pairs[index]), field),
                last);
  }
}

// Scripts that know nothing of --vary expect a row for each pair: from an import, and from a
// history to which someone else has added a sweep.
bool all_used_vary(const Summary& summary, Runs runs) {
  return !summary.sweeps.empty() && std::ranges::all_of(runs, [](const StoredRun& run) {
    return !run.record.is_imported() && std::ranges::any_of(run.attempts, [](const Attempt& one) {
      return !one.variant.empty();
    });
  });
}

}  // namespace

void render_csv(const Summary& summary, Runs runs, const TextSink& sink) {
  // Only where there are any, since a column is the one place that a table has for it.
  const std::size_t unreadable = summary.unreadable_runs.size();
  const std::string last_heading = unreadable == 0 ? "" : ",unreadable_runs";
  const std::string last = unreadable == 0 ? "" : fmt::format(",{}", unreadable);
  CsvWriter out{sink};
  if (all_used_vary(summary, runs)) {
    VariantColumns columns{summary};
    out.add_row(pair_headings, last_heading + columns.headings());
    add_case_rows(summary, runs, last, out, columns);
  } else {
    out.add_row(pair_headings, last_heading);
    add_pair_rows(summary, runs, last, out);
  }
  out.flush();
}

void render_curves(const Summary& summary, const TextSink& sink) {
  VariantColumns columns{summary};
  PairVariants variants = variants_by_pair(summary);
  CsvWriter out{sink};
  out.add_row("initiator,target,directed" + columns.headings(), ",status,synthetic");
  Fields field;
  for (const PairHealth& pair : summary.pairs) {
    const auto own = variants.find(&pair);
    if (own == variants.end()) continue;
    const std::string ends =
        fmt::format("{},{},{}", field(pair.initiator), field(pair.target), pair.directed);
    for (const PairCase& one : own->second) {
      out.add_row(ends, fmt::format("{},{},{}", columns.cells(one.name, one.point),
                                    name_of(one.point.recorded()), summary.synthetic));
    }
  }
  out.flush();
}

}  // namespace pairqual

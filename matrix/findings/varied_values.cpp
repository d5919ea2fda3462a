#include "matrix/findings/varied_values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "matrix/findings/finding_text.hpp"
#include "matrix/speed/faster_variants.hpp"

namespace pairqual::diagnosis {
namespace {

using VariantRows = std::span<const Row* const>;
using ValueList = std::vector<std::string>;

// Amounts by their size, so that 512K comes before 1M.
ValueList in_order(const std::set<std::string>& values) {
  std::vector<std::pair<std::optional<double>, std::string>> placed;
  placed.reserve(values.size());
  for (const std::string& value : values) placed.emplace_back(amount_of_value(value), value);
  std::ranges::sort(placed, [](const auto& left, const auto& right) {
    return left.first == right.first ? natural_less(left.second, right.second)
                                     : left.first < right.first;
  });
  return transformed(placed, [](const auto& one) { return one.second; });
}

// The variants of a case that differ in one name only, on one link.
class Siblings {
 public:
  Siblings(const AttemptTable& table, const std::string& name) {
    std::map<Interned, std::uint32_t> families;
    for (CaseIndex one = 0; one < table.cases().size(); ++one) {
      Variant::Values others = table.variant_of(one).values();
      const auto own = others.extract(name);
      values_.push_back(own ? own.mapped() : "");
      const Interned family = Variant{others}.added_to(table.plain_case(one));
      families_.push_back(families.try_emplace(family, one).first->second);
    }
  }

  // Empty if its case does not vary in this name.
  [[nodiscard]] const std::string& value(const Row& row) const { return values_[row.workload]; }
  [[nodiscard]] std::pair<Link, std::uint32_t> key(const Row& row) const {
    return {row.link(), families_[row.workload]};
  }

 private:
  ValueList values_;
  std::vector<std::uint32_t> families_;
};

// What the attempts show of one name.
struct ValueSplit {
  std::set<std::string> bad_values;
  std::set<std::string> good_values;
  Tally in_bad_cells;
  Tally in_others;
  bool good_only_before = true;
  bool good_only_after = true;

  [[nodiscard]] ValueList all() const {
    std::set<std::string> values = bad_values;
    values.insert(good_values.begin(), good_values.end());
    return in_order(values);
  }

  // Whether no other value lies between two of these.
  [[nodiscard]] bool is_one_stretch(const std::set<std::string>& some) const {
    const ValueList values = all();
    const auto is_one = [&](const std::string& value) { return some.contains(value); };
    const auto first = std::ranges::find_if(values, is_one);
    return std::all_of(first, first + std::ssize(some), is_one);
  }

  // A fault that strikes at random also leaves some values out. The more ways there are to choose
  // values like these, the cleaner the split has to be.
  [[nodiscard]] bool is_beyond_chance() const {
    if (good_values.empty()) return false;
    const ValueList values = all();
    const auto count = static_cast<double>(values.size());
    const bool at_an_end =
        bad_values.contains(values.front()) || bad_values.contains(values.back());
    double log_choices = count * std::log(2);
    if (is_one_stretch(bad_values)) {
      log_choices = std::log(bad_values.size() == 1 ? count
                             : at_an_end            ? 2 * (count - 2)
                                                    : count * count / 2);
    }
    const double level = in_bad_cells.passed == 0 ? 1.001 : 0.05;
    return log_fisher_p(in_bad_cells, in_others) + log_choices < std::log(level);
  }

  [[nodiscard]] std::string text(const std::string& name, const std::set<std::string>& some) const {
    const ValueList values = in_order(some);
    const auto is_amount = [](const std::string& one) { return amount_of_value(one).has_value(); };
    if (values.size() > 3 && is_one_stretch(some) && std::ranges::all_of(values, is_amount))
      return fmt::format("{}={} to {}", name, values.front(), values.back());
    return name + "=" + short_list(values, 8, ",");
  }
};

ValueSplit split_by(const AttemptTable& table, const std::string& name, VariantRows bad,
                    VariantRows good) {
  const Siblings siblings{table, name};
  ValueSplit split;
  std::set<std::pair<Link, std::uint32_t>> families;
  std::set<std::pair<Link, CaseIndex>> cells;
  for (const Row* row : bad) {
    if (siblings.value(*row).empty()) return {};  // it fails without this name too
    split.bad_values.insert(siblings.value(*row));
    families.insert(siblings.key(*row));
    cells.emplace(row->link(), row->workload);
  }
  split.in_bad_cells.failed = bad.size();
  const Row* const first = *std::ranges::min_element(bad, precedes);
  const Row* const last = *std::ranges::max_element(bad, precedes);
  for (const Row* row : good) {
    const std::string& value = siblings.value(*row);
    if (cells.contains({row->link(), row->workload})) ++split.in_bad_cells.passed;
    if (value.empty() || split.bad_values.contains(value) || !families.contains(siblings.key(*row)))
      continue;
    split.good_values.insert(value);
    ++split.in_others.passed;
    if (!row->attempt->time || precedes(first, row)) split.good_only_before = false;
    if (!row->attempt->time || precedes(row, last)) split.good_only_after = false;
  }
  return split;
}

// Whether it was far slower each time that it ran again.
bool has_slowed_since(const AttemptTable& table, const Row& row) {
  const auto speed_of = [](const Attempt& attempt) {
    return attempt.gbps.value_or(attempt.latency ? 1 / std::max(attempt.latency->p50_us, 1e-9) : 0);
  };
  std::optional<double> best;
  for (const Row& other : table.find_cell(row.link(), row.workload)->rows) {
    if (other.run == row.run && other.attempt->purpose != Purpose::planned)
      best = std::max(best.value_or(0), speed_of(*other.attempt));
  }
  const double fraction = table.runs()[row.run].record.degradation.of_median;
  return best && *best < fraction * speed_of(*row.attempt);
}

// A small size is slow by nature, and no rule judges it. So only a faster variant speaks for a
// value, and none does if the pair has slowed down with that one too.
void keep_faster_than(const AttemptTable& table, VariantRows bad, std::vector<const Row*>& good) {
  std::map<Link, const Attempt*> example;
  for (const Row* row : bad) example.try_emplace(row->link(), row->attempt);
  std::erase_if(good, [&](const Row* row) {
    const auto slow = example.find(row->link());
    return slow != example.end() && slow->second->gbps && row->attempt->gbps <= slow->second->gbps;
  });
  std::set<Link> slowed;
  for (const Row* row : good) {
    if (example.contains(row->link()) && has_slowed_since(table, *row)) slowed.insert(row->link());
  }
  std::erase_if(good, [&](const Row* row) { return slowed.contains(row->link()); });
}

// ", into node2/mlx5_1", if the data of every bad attempt moves that way.
std::string way_of_the_data(const Accusation& accused) {
  if (accused.component.part != Part::device) return "";
  for (const End end : both_ends) {
    const bool all = std::ranges::all_of(accused.bad, [&](const Result* one) {
      const Interned op = one->row->attempt->op;
      const Pair flow = op == "get" ? reversed(one->link.pair) : one->link.pair;
      return !one->link.undirected && op != "mixed" && flow[end] == accused.component.first;
    });
    if (all) {
      return fmt::format(", {} {}", end == End::target ? "into" : "out of",
                         accused.outcomes.table().device(accused.component.first));
    }
  }
  return "";
}

// `is_enough`: the fault needs only one of the names that are added, and not all of them.
void add_name(const std::string& name, const ValueSplit& split, bool is_enough,
              VariedValues& found) {
  if (found) {
    found.bad += is_enough ? " or " : " and ";
    found.good += is_enough ? " and " : " or ";
  }
  found.bad += split.text(name, split.bad_values);
  found.good += split.text(name, split.good_values);
  found.apart_in_time = found.apart_in_time || split.good_only_before || split.good_only_after;
}

// Values of several names, each of which brings the fault whatever the others are.
VariedValues either_value(const AttemptTable& table, VariantRows bad, VariantRows good) {
  constexpr std::size_t fewest_links = 2;  // on one, chance too often draws such a pattern
  std::set<Link> links;
  std::set<Interned> cases;
  for (const Row* row : bad) {
    links.insert(row->link());
    cases.insert(table.plain_case(row->workload));
  }
  const Variant::Values names = bad.front()->attempt->variant.values();
  if (names.size() < 2 || links.size() < fewest_links) return {};
  VariedValues found;
  std::set<const Row*> explained;
  for (const auto& entry : names) {
    const Siblings siblings{table, entry.first};
    std::set<std::string> passing{""};
    for (const Row* row : good) {
      if (links.contains(row->link()) && cases.contains(table.plain_case(row->workload)))
        passing.insert(siblings.value(*row));
    }
    std::vector<const Row*> own{bad.begin(), bad.end()};
    std::erase_if(own, [&](const Row* row) { return passing.contains(siblings.value(*row)); });
    if (own.empty()) continue;
    const ValueSplit split = split_by(table, entry.first, own, good);
    if (!split.is_beyond_chance()) continue;
    add_name(entry.first, split, true, found);
    explained.insert(own.begin(), own.end());
  }
  const auto is_explained = [&](const Row* row) { return explained.contains(row); };
  return std::ranges::all_of(bad, is_explained) ? found : VariedValues{};
}

// Of the `good` attempts, only those on the links of `bad` count.
VariedValues values_that_tell(const AttemptTable& table, VariantRows bad, VariantRows good) {
  VariedValues found;
  for (const auto& entry : bad.front()->attempt->variant.values()) {
    const ValueSplit split = split_by(table, entry.first, bad, good);
    if (split.is_beyond_chance()) add_name(entry.first, split, false, found);
  }
  return found ? found : either_value(table, bad, good);
}

}  // namespace

void name_values(const VariedValues& values, Finding& finding) {
  if (!values) return;
  const bool fails = finding.severity == Severity::fail;
  const auto is_everywhere = [&](FindingKind kind, const ValueList& devices) {
    return kind == FindingKind::workload ||
           (kind == FindingKind::fabric && devices.empty() && finding.groups.empty());
  };
  const std::string setting = "setting " + values.bad;
  for (Candidate& candidate : finding.candidates) {
    if (candidate.kind != FindingKind::workload) continue;
    if (const std::size_t at = finding.summary.find(candidate.summary); at != std::string::npos)
      finding.summary.replace(at, candidate.summary.size(), setting);
    candidate = {FindingKind::setting, {}, setting};
  }
  if (is_everywhere(finding.kind, finding.devices)) {
    finding.kind = FindingKind::setting;
    finding.summary.replace(0, finding.summary.rfind(": "), setting);
    finding.next_step = fmt::format(
        "check that the switches, the devices and the software are all set up for {}", values.bad);
  } else {
    finding.summary +=
        fmt::format("; {} only with {}{}", fails ? "fails" : "slow", values.bad, values.way);
    if (finding.kind != FindingKind::ambiguous && !finding.next_step.empty()) {
      finding.next_step = fmt::format(
          "first check that the devices and switch ports of these pairs are set up for {}. Then {}",
          values.bad, finding.next_step);
    }
  }
  finding.observations.insert(finding.observations.begin(),
                              {"values", fmt::format("the same pairs and cases {} with {}",
                                                     fails ? "pass" : "are faster", values.good)});
  if (values.apart_in_time && fails)
    finding.not_ruled_out.emplace_back("a fault that came or went between one value and the next");
}

VariedValues values_of_fault(const Accusation& accused) {
  if (accused.bad.front()->row->attempt->variant.empty()) return {};
  std::set<std::pair<Link, CaseIndex>> cells;
  std::vector<const Row*> bad;
  for (const Result* one : accused.bad) {
    if (cells.emplace(one->link, one->workload).second || accused.severity == Severity::fail)
      bad.push_back(one->row);
  }
  // Once a variant has both passed and failed, passes from another time show nothing.
  const bool changed = std::ranges::any_of(accused.through, [&](const Result* one) {
    return !one->bad && cells.contains({one->link, one->workload});
  });
  std::vector<const Row*> good;
  for (const Result* one : accused.through) {
    if (!one->bad && (!changed || accused.lasts_at(one->tick)))
      good.insert(good.end(), one->times, one->row);
  }
  if (accused.severity != Severity::fail) keep_faster_than(accused.outcomes.table(), bad, good);
  VariedValues found = values_that_tell(accused.outcomes.table(), bad, good);
  found.never_passed = found && !changed;
  found.way = way_of_the_data(accused);
  return found;
}

VariedValues values_of_fault(const AttemptTable& table, VariantRows failures) {
  if (failures.front()->attempt->variant.empty()) return {};
  std::vector<Link> links = transformed(failures, &Row::link);
  sort_unique(links);
  std::vector<const Row*> good;
  for (const Link link : links) {
    for (const Cell& cell : table.cells_of(link)) {
      for (const Row& row : cell.rows) {
        if (row.attempt->outcome == Outcome::pass)
          good.insert(good.end(), row.attempt->weight, &row);
      }
    }
  }
  return values_that_tell(table, failures, good);
}

}  // namespace pairqual::diagnosis

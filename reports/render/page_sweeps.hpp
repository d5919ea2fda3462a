// The page's sweeps. page/sweeps.d.ts declares these shapes for the script.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/fields.hpp"
#include "matrix/records/summary.hpp"

namespace pairqual {

struct PageVariant {
  std::vector<std::string> values;
  Status worst = Status::pass;
  std::string result;
  std::map<std::string, std::vector<double>> spreads;  // by figure: median, low and high

  void fields(auto& field) { BY_NAME(field, values, worst, result, spreads); }
};

struct PageCurve {
  std::string initiator;
  std::string target;
  bool directed = true;
  std::vector<Status> statuses;                        // by variant
  std::vector<std::uint64_t> stands_out;               // those variants
  std::map<std::string, std::vector<double>> figures;  // by figure and variant; -1 for none

  void fields(auto& field) {
    BY_NAME(field, initiator, target, directed, statuses, stands_out, figures);
  }
};

struct PageSweepCell {
  std::string text;
  std::optional<Status> status;

  void fields(auto& field) { BY_NAME(field, text, status); }
};

struct PageSweep {
  std::string title;
  std::vector<std::string> sentences;
  std::vector<std::vector<PageSweepCell>> table;
  std::vector<PageCurve> columns;  // the pairs of its last columns, by name alone
  std::vector<std::string> notes;
  std::vector<std::string> names;
  std::vector<PageVariant> variants;  // empty if they are too many to draw
  std::optional<std::uint64_t> knee;
  std::uint64_t pair_count = 0;
  std::vector<PageCurve> curves;  // of as many pairs as fit, those that stand out first

  void fields(auto& field) {
    BY_NAME(field, title, sentences, table, columns, notes, names, variants, knee, pair_count,
            curves);
  }
};

std::vector<PageSweep> page_sweeps(const Summary& summary);

}  // namespace pairqual

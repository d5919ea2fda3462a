#include "reports/import/benchmark_output.hpp"

#include <fmt/format.h>

#include <sstream>

namespace pairqual {

void add_benchmark(SourceResult whole, std::span<const BenchmarkRow> rows, RunBuilder& builder) {
  const bool has_parts = whole.where.devices.size() == 2 && rows.size() > 1;
  for (const BenchmarkRow& row : rows) {
    if (whole.verdict.outcome != Outcome::pass || !row.has_figure()) continue;
    SourceResult part = whole;
    part.bytes = row.bytes;
    part.figures = row.figures;
    if (rows.size() == 1) {
      part.settings["size"] = std::to_string(row.bytes);
      return builder.add(std::move(part));
    }
    part.fingerprint += Variant{row.variant}.text();
    part.variant = row.variant;
    part.variant["size"] = std::to_string(row.bytes);
    part.case_name += fmt::format("/{}", row.bytes);
    if (has_parts) builder.add(std::move(part));
  }
  builder.add(std::move(whole));
}

std::vector<std::string> columns_in(std::string_view line) {
  std::istringstream stream{std::string{line}};
  std::vector<std::string> columns;
  for (std::string word; stream >> word;) columns.push_back(word);
  return columns;
}

}  // namespace pairqual

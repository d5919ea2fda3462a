// The saved output of perftest and nccl-tests. Each reader throws InputError or LineError.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "reports/import/run_builder.hpp"

namespace pairqual {

bool is_perftest_output(std::string_view text);
void read_perftest_output(std::string_view text, const std::string& path,
                          const ImportOptions& options, RunBuilder& builder);

// Also that of rccl-tests.
bool is_nccl_output(std::string_view text);
void read_nccl_output(std::string_view text, const std::string& path, const ImportOptions& options,
                      RunBuilder& builder);

struct BenchmarkRow {
  std::uint64_t bytes = 0;
  SourceFigures figures;
  Variant::Values variant;  // besides the size, if its table has several rows of one size

  [[nodiscard]] bool has_figure() const { return figures.gbps || figures.latency; }
};

// Adds one start of a benchmark. If it passed, it takes the figure of its only row, or else each
// row becomes a result named CASE/BYTES, as in `exec`.
void add_benchmark(SourceResult whole, std::span<const BenchmarkRow> rows, RunBuilder& builder);

// The words of a table's row.
std::vector<std::string> columns_in(std::string_view line);

}  // namespace pairqual

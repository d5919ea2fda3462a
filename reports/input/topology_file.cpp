#include "reports/input/topology_file.hpp"

#include <fmt/format.h>

#include <cmath>
#include <map>

#include "base/text.hpp"
#include "matrix/topology/name_patterns.hpp"
#include "reports/input/columns.hpp"
#include "reports/input/ibnetdiscover.hpp"
#include "reports/input/slurm_topology.hpp"
#include "reports/input/spellings.hpp"

namespace pairqual {
namespace {

// The names in one column. "Leaf1" and "leaf1" are one switch, and a spreadsheet's "2.0" is rail 2.
class Labels {
 public:
  std::string read(std::string_view cell) {
    if (means_nothing(cell)) return {};
    if (cell.find('\n') != std::string_view::npos) {
      throw InputError(fmt::format("the name '{}' continues on a second line", excerpt(cell)));
    }
    const std::optional<double> number = read_decimal(cell);
    const bool spreadsheet_number = cell.find_first_of(".,") != std::string_view::npos;
    if (spreadsheet_number && number && *number == std::floor(*number))
      return fmt::format("{:.0f}", *number);
    return first_spelling_.try_emplace(lower_case(cell), cell).first->second;
  }

 private:
  std::map<std::string, std::string> first_spelling_;
};

std::vector<TopologyRow> table_rows(std::string_view text, TableNotes& notes) {
  CsvTable table{text, {headings(Heading::device)}};
  table.skip_commented_rows();
  const CsvColumn device = table.column(headings(Heading::device));
  const CsvColumn host = host_column(table);
  const CsvColumn rail = table.column(headings(Heading::rail));
  const CsvColumn leaf = table.column(headings(Heading::leaf_switch));
  table.note_unread_columns(notes);
  if (!rail && !leaf) throw LineError(table.header().line, "no column 'rail' or 'switch'");
  Labels rails;
  Labels switches;
  std::vector<TopologyRow> rows;
  table.for_each_row([&](const CsvRow& row) {
    // A switch's spare port, or a sum below the table.
    if (means_nothing(row[device]) &&
        (means_nothing(row[host]) || lower_case(row[host]) == "total"))
      return;
    const std::vector<std::string> names = read_device_list(row[device]);
    if (names.empty()) throw InputError("no device");
    for (const std::string& name : names) {
      DeviceName devices = DeviceName::parse(name);
      if (host && devices.host.empty()) {
        // Merged cells are saved as empty ones, and must not be taken for every host.
        if (means_nothing(row[host])) throw InputError("no host; write * for every host");
        devices.host = row[host];
      }
      check_pattern(devices.full());
      rows.push_back(
          {row.line, std::move(devices), rails.read(row[rail]), switches.read(row[leaf])});
    }
  });
  if (rows.empty()) throw InputError("the table names no device");
  return rows;
}

std::vector<TopologyRow> rows_in(std::string_view text, TableNotes& notes) {
  if (is_slurm_topology(text)) return slurm_topology_rows(text, notes);
  return is_ibnetdiscover_output(text) ? ibnetdiscover_rows(text) : table_rows(text, notes);
}

}  // namespace

std::vector<TopologyRow> read_topology(const std::string& path, TableNotes* notes) {
  return parse_table_file(path, rows_in, notes);
}

}  // namespace pairqual

#include "reports/input/topology_file.hpp"

#include <fmt/core.h>

#include <cmath>
#include <map>

#include "base/text.hpp"
#include "reports/input/csv_table.hpp"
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

// A list's dividers include brackets, which in a pattern belong to the name.
std::vector<std::string> devices_in(std::string_view cell) {
  const bool is_pattern = cell.find('[', 1) != std::string_view::npos;
  std::vector<std::string> devices =
      is_pattern ? std::vector{std::string{cell}} : read_device_list(cell);
  if (devices.empty()) throw InputError("no device");
  return devices;
}

// A shell's [01-32] is one character, which is never what a list of hosts means by it.
void refuse_host_range(const std::string& host) {
  const std::size_t open = host.find('[');
  if (open == std::string::npos) return;
  for (const std::string& part : split(host.substr(open + 1, host.find(']') - open - 1), '-')) {
    if (part.size() < 2 || !to_number(part)) continue;
    throw InputError(fmt::format(
        "in '{}', brackets match one character, as in a shell; write a row for each host", host));
  }
}

std::vector<TopologyRow> rows_in(std::string_view text) {
  const ColumnNames device_names{"device", "devices", "hca", "nic", "rdma device"};
  const CsvTable table{text, {device_names}};
  const CsvColumn device = table.column(device_names);
  const CsvColumn host = table.column({"host", "hostname", "node"});
  const CsvColumn rail = table.column({"rail", "rail id", "plane"});
  const CsvColumn leaf = table.column({"switch", "leaf", "leaf switch", "switch name", "tor"});
  if (!rail && !leaf) throw LineError(table.header().line, "no column 'rail' or 'switch'");
  Labels rails;
  Labels switches;
  std::vector<TopologyRow> rows;
  table.for_each_row([&](const CsvRow& row) {
    // A switch's spare port, or a sum below the table.
    if (means_nothing(row[device]) &&
        (means_nothing(row[host]) || lower_case(row[host]) == "total"))
      return;
    for (const std::string& name : devices_in(row[device])) {
      DeviceName devices = DeviceName::parse(name);
      if (host && devices.host.empty()) {
        // Merged cells are saved as empty ones, and must not be taken for every host.
        if (means_nothing(row[host])) throw InputError("no host; write * for every host");
        devices.host = row[host];
      }
      refuse_host_range(devices.host);
      rows.push_back(
          {row.line, std::move(devices), rails.read(row[rail]), switches.read(row[leaf])});
    }
  });
  if (rows.empty()) throw InputError("the table names no device");
  return rows;
}

}  // namespace

std::vector<TopologyRow> read_topology(const std::string& path) {
  return parse_table_file(path, rows_in);
}

}  // namespace pairqual

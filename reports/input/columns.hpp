// What the columns of users' tables mean. Results, topology, known issues and approved versions all
// take their headings from here. docs/tables.md lists them.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/end.hpp"
#include "reports/input/circumstances.hpp"
#include "reports/input/csv_table.hpp"
#include "reports/input/dates.hpp"

namespace pairqual {

enum class Heading : std::uint8_t {
  host,
  device,
  devices,  // the same names, and those for two come first
  case_name,
  outcome,
  date,
  time,
  run,
  boot,
  reason,
  rail,
  leaf_switch,
  expires,
  note,
  component,
  version,
  board,
};

ColumnNames headings(Heading heading);

// `Heading::host`, unless it counts hosts.
CsvColumn host_column(CsvTable& table);

// The columns that name the ends of a pair, in a table of results or of known issues.
class DeviceColumns {
 public:
  explicit DeviceColumns(CsvTable& table);

  [[nodiscard]] bool names_devices() const { return devices_ || ends_.initiator.any(); }
  [[nodiscard]] bool names_hosts() const { return host_.has_value(); }
  [[nodiscard]] bool says_directed(const CsvRow& row) const;
  // Sets the devices, their direction and the host. `unnamed` stands for the device of an end that
  // has only a host. Throws InputError.
  [[nodiscard]] Circumstances read(const CsvRow& row, const PerEnd<std::string>& unnamed) const;
  // The column, if any, that makes the row narrower than `where`, which read() gave: a blank that
  // merged cells may have left, a device that is not known, or a host that is not the device's.
  [[nodiscard]] CsvColumn lost_limit(const CsvRow& row, const Circumstances& where) const;
  // read() then gives no host, as it does for a row about every host.
  [[nodiscard]] bool host_is_unknown(const CsvRow& row) const;

 private:
  struct EndColumns {
    CsvColumn whole;  // such as `src`: a device, or its host where the device has its own column
    CsvColumn host;
    CsvColumn device;

    [[nodiscard]] bool any() const { return whole || host || device; }
  };

  [[nodiscard]] bool ends_have_only_hosts() const {
    return !ends_.initiator.whole && !ends_.initiator.device;
  }
  // Sets `ends_`, and returns whether their headings can mean nothing else.
  bool find_ends(const CsvTable& table);
  [[nodiscard]] bool host_overrules_ends(const CsvTable& table) const;
  [[nodiscard]] bool may_be_on_other_hosts(const CsvRow& row) const;
  [[nodiscard]] bool may_be_host(const CsvRow& row, End end) const;
  [[nodiscard]] bool shares_devices(const CsvRow& row) const;
  [[nodiscard]] bool has_ends(const CsvRow& row) const;
  [[nodiscard]] std::string read_end(const CsvRow& row, End end, std::string device) const;

  PerEnd<EndColumns> ends_;
  bool ends_have_roles_ = true;
  bool ends_name_hosts_ = false;
  CsvColumn devices_;
  CsvColumn directed_;
  CsvColumn host_;
  std::size_t first_host_ = SIZE_MAX;    // the first line with a cell under `host_`
  std::size_t first_shared_ = SIZE_MAX;  // and with one under `devices_` for its two hosts
};

[[noreturn]] void refuse_table_without_devices(const CsvTable& table);

// One date such as 25/11/2026 settles the order for the whole table.
std::optional<DateOrder> date_order_of(const CsvTable& table,
                                       const std::function<std::string(const CsvRow&)>& date_of);

// For tables whose rows excuse or approve. A column that is not read, such as `rack`, may be meant
// to limit its row, and the row would reach further without it. Make this after the last column().
class UnreadLimits {
 public:
  explicit UnreadLimits(const CsvTable& table);

  // The heading of the first such column that may limit the row. Empty if there is none.
  [[nodiscard]] std::string of(const CsvRow& row) const;

 private:
  struct Unread {
    std::size_t position = 0;
    std::string heading;
    bool is_status = false;  // its cells must say that the row is in force
    bool may_be_blank = true;
  };

  std::vector<Unread> columns_;
};

// What to do about such a column.
inline constexpr std::string_view unread_limit_advice =
    "If the column is only a remark, start its heading with 'note'";

// "line 3", "lines 2, 5 and 9". The lines are in order, and may repeat.
std::string lines_phrase(std::vector<std::size_t> lines);

}  // namespace pairqual

// The columns that name devices, in a table of results or of known issues.
#pragma once

#include "reports/input/circumstances.hpp"
#include "reports/input/csv_table.hpp"

namespace pairqual {

class DeviceColumns {
 public:
  explicit DeviceColumns(const CsvTable& table);

  // Throws LineError if the table has none.
  void require(const CsvTable& table) const;
  // Sets the devices, their direction and the host. Throws InputError.
  [[nodiscard]] Circumstances read(const CsvRow& row) const;

 private:
  CsvColumn initiator_;
  CsvColumn target_;
  CsvColumn devices_;
  CsvColumn directed_;
  CsvColumn host_;
};

}  // namespace pairqual

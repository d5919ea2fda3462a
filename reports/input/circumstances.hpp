// The devices, host, time and versions of a result, and the columns that name its devices.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/units.hpp"
#include "reports/input/csv_table.hpp"

namespace pairqual {

// Where and when a result was obtained. What is unknown is empty.
struct Circumstances {
  std::vector<std::string> devices;  // the initiator first, if `directed`
  bool directed = false;
  std::string host;
  std::string run;
  std::optional<Timestamp> time;
  std::string boot;
  std::map<std::string, std::string> versions;
};

// The columns that name devices, in a table of results or of known issues.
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

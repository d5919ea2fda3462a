#include <fmt/core.h>

#include "base/text.hpp"
#include "reports/input/circumstances.hpp"
#include "reports/input/spellings.hpp"
#include "reports/input/text_file.hpp"

namespace pairqual {
namespace {

bool read_directed(std::string_view cell) {
  const std::string word = lower_case(cell);
  if (word.empty() || word == "true" || word == "yes" || word == "1") return true;
  if (word == "false" || word == "no" || word == "0") return false;
  throw InputError(fmt::format("'directed' is '{}', not true or false", excerpt(cell)));
}

}  // namespace

DeviceColumns::DeviceColumns(const CsvTable& table)
    : initiator_{table.column({"initiator", "from", "src", "source"})},
      target_{table.column({"target", "to", "dst", "destination"})},
      devices_{table.column({"devices", "cards", "pair", "device"})},
      directed_{table.column({"directed"})},
      host_{table.column({"host", "hostname", "node"})} {
  // Beside `devices`, a lone `source` or `target` is about something else, such as a build.
  if (devices_ && (!initiator_ || !target_)) initiator_ = target_ = std::nullopt;
}

void DeviceColumns::require(const CsvTable& table) const {
  if (devices_ || (initiator_ && target_)) return;
  throw LineError(table.header().line,
                  "no columns 'initiator' and 'target', and no column 'devices'");
}

Circumstances DeviceColumns::read(const CsvRow& row) const {
  Circumstances where;
  if (!means_nothing(row[host_])) where.host = row[host_];
  if (row[initiator_].empty() && row[target_].empty()) {
    where.devices = read_device_list(row[devices_]);
  } else {
    where.devices = {read_device("initiator", row[initiator_]),
                     read_device("target", row[target_])};
    where.directed = read_directed(row[directed_]);
  }
  return where;
}

}  // namespace pairqual

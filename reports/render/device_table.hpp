// The table of devices, in the formats that are text.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "matrix/records/summary.hpp"
#include "reports/render/render.hpp"

namespace pairqual {

// A short table has the worst rows, and a line about the others.
enum class DeviceRowsShown : bool { few, all };

// Each is empty if there are no devices.
std::string devices_text(const Summary& summary, DeviceRowsShown shown,
                         const RenderOptions& options);
std::string devices_markdown(const Summary& summary, DeviceRowsShown shown);

std::string devices_csv(const Summary& summary);

// Up to `limit` rows: those that most need a look, in the summary's order.
std::vector<const DeviceHealth*> telling_devices(const Summary& summary, std::size_t limit);

// The status whose colour it takes.
Status tone_of(DeviceStanding standing);

}  // namespace pairqual

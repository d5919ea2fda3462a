// Tells the records of copies between cards from those of NICs. They have no port, cable or switch.
#pragma once

#include "matrix/records/run_record.hpp"

namespace pairqual {

bool is_card(const DeviceInventory& device);
// Whether pairqual's own copies were tested. A user's command on the same cards tests other things.
bool copies_between_cards(const RunRecord& run);

}  // namespace pairqual

// Brings what earlier releases stored up to date, so that no other code knows their ways.
#pragma once

#include "matrix/records/run_record.hpp"

namespace pairqual {

// Only in memory: the files stay as they are.
void translate_old_run(StoredRun& run);

}  // namespace pairqual

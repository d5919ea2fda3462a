// The processes that this program plays for its tests. Each gives its exit code.
#pragma once

#include <string>

namespace pairqual {

// A worker with no device. The name of its case says what it does with an attempt:
//   pass   finishes it
//   fault  stops, and holds until it is told to tear down
//   echo   answers the first call of a load phase, and then finishes
//   hang   never beats again
//   exit   ends with no report
// Each report has its process id as `bytes_verified`. On the device "hangs", it hangs when asked to
// describe it.
int play_worker();

// A rank whose conductor makes no call for a while, during which it "computes" or "sleeps". The
// other ranks allow it much less silence than that.
int play_rank(const std::string& conductor);

}  // namespace pairqual

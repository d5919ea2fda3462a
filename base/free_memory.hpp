// Memory that was freed in small pieces stays with the process, and no large table can reuse it.
#pragma once

#include <malloc.h>

namespace pairqual {

// For the end of a stage that had something for each device of a cluster, or each run of a history.
inline void give_back_free_memory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

}  // namespace pairqual

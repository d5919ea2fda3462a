# Run at every build. OUTPUT is rewritten only when the version or the commit has changed.
execute_process(COMMAND git describe --always --dirty --abbrev=12 --exclude=*
                WORKING_DIRECTORY "${SOURCE}" OUTPUT_VARIABLE COMMIT RESULT_VARIABLE failed
                OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(failed OR NOT EXISTS "${SOURCE}/.git")
  set(COMMIT unknown)
endif()
file(CONFIGURE OUTPUT "${OUTPUT}" CONTENT [[
#include "harness/inventory/build_info.hpp"
std::string_view pairqual::pairqual_version() { return "@VERSION@"; }
std::string_view pairqual::pairqual_commit() { return "@COMMIT@"; }
]] @ONLY)

# What the health server adds to the page that it serves is compiled into the program.
foreach(kind js css)
  set(live_file "${PROJECT_SOURCE_DIR}/harness/server/page/live.${kind}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${live_file}")
  file(READ "${live_file}" live_${kind})
endforeach()
set(live_page "${CMAKE_CURRENT_BINARY_DIR}/live_page.cpp")
file(CONFIGURE OUTPUT "${live_page}" @ONLY CONTENT [[
#include "harness/server/served_files.hpp"

const std::string_view pairqual::live_script = R"asset(@live_js@)asset";
const std::string_view pairqual::live_style = R"asset(@live_css@)asset";
]])
target_sources(pairqual_harness PRIVATE "${live_page}")

find_package(LibArchive REQUIRED)
find_package(pugixml REQUIRED)
if(LibArchive_LIBRARIES MATCHES "\\.a$")
  find_package(ZLIB REQUIRED)
  target_link_libraries(LibArchive::LibArchive INTERFACE ZLIB::ZLIB)
endif()
pkg_check_modules(UCHARDET REQUIRED IMPORTED_TARGET uchardet)

pairqual_library(reports pairqual_matrix)
target_link_libraries(pairqual_reports PRIVATE LibArchive::LibArchive pugixml::pugixml
                      PkgConfig::UCHARDET)

# The HTML report's scripts become one, in this order.
set(page "${CMAKE_CURRENT_SOURCE_DIR}/render/page")
set(scripts elements.js matrix.js view.js heat_cells.js heat_table.js heat_canvas.js heat_map.js
            pair.js sections.js main.js)
list(JOIN scripts "," script_names)
list(TRANSFORM scripts PREPEND "${page}/")
add_custom_command(
  OUTPUT page_assets.cpp
  COMMAND "${CMAKE_COMMAND}" -DOUTPUT=page_assets.cpp "-DSCRIPTS=${script_names}" -P
          "${page}/embed.cmake"
  DEPENDS "${page}/embed.cmake" "${page}/page.html" "${page}/page.css" ${scripts}
  VERBATIM)
target_sources(pairqual_reports PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/page_assets.cpp")

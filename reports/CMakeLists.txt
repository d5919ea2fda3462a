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

# The HTML report's scripts become one, and so do its style sheets. The files named here come first,
# because the others use them as they load.
set(page "${CMAKE_CURRENT_SOURCE_DIR}/render/page")
file(GLOB found CONFIGURE_DEPENDS RELATIVE "${page}" "${page}/*.js" "${page}/*.css")
list(REMOVE_ITEM found main.js)
set(page_files page.css elements.js parts.js matrix.js view.js ${found} main.js)
list(REMOVE_DUPLICATES page_files)
list(JOIN page_files "," page_names)
list(TRANSFORM page_files PREPEND "${page}/")
add_custom_command(
  OUTPUT page_assets.cpp
  COMMAND "${CMAKE_COMMAND}" -DOUTPUT=page_assets.cpp "-DFILES=${page_names}" -P
          "${page}/embed.cmake"
  DEPENDS "${page}/embed.cmake" "${page}/page.html" ${page_files}
  VERBATIM)
target_sources(pairqual_reports PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/page_assets.cpp")

# Writes the page's files into a C++ source: cmake -DOUTPUT=FILE -DSCRIPTS=A.js,B.js -P embed.cmake
file(READ "${CMAKE_CURRENT_LIST_DIR}/page.html" html)
file(READ "${CMAKE_CURRENT_LIST_DIR}/page.css" css)
string(REPLACE "," ";" SCRIPTS "${SCRIPTS}")
set(script "")
foreach(name IN LISTS SCRIPTS)
  file(READ "${CMAKE_CURRENT_LIST_DIR}/${name}" part)
  string(APPEND script "${part}")
endforeach()

set(source "#include \"reports/render/page_parts.hpp\"\n")
foreach(asset html css script)
  string(APPEND source
         "const std::string_view pairqual::page_${asset} = R\"asset(${${asset}})asset\";\n")
endforeach()
file(WRITE "${OUTPUT}" "${source}")

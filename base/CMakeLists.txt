find_package(date REQUIRED)
find_package(simdjson REQUIRED)
find_path(UTFCPP_INCLUDE_DIR utf8.h PATH_SUFFIXES utf8cpp REQUIRED)
pkg_check_modules(PATTERNS REQUIRED IMPORTED_TARGET re2 libpcre2-8)

pairqual_library(base fmt::fmt nlohmann_json::nlohmann_json date::date)
target_include_directories(pairqual_base SYSTEM PUBLIC "${UTFCPP_INCLUDE_DIR}")
target_link_libraries(pairqual_base PRIVATE simdjson::simdjson PkgConfig::PATTERNS)

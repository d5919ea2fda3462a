find_package(pugixml REQUIRED)

pairqual_library(reports pairqual_matrix)
target_link_libraries(pairqual_reports PRIVATE pugixml::pugixml)

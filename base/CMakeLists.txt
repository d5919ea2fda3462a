pairqual_library(base fmt::fmt nlohmann_json::nlohmann_json)

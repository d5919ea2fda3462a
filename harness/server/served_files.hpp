// The files of a watcher, in memory and ready to be sent.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

namespace pairqual {

// The text of page/live.js and page/live.css.
extern const std::string_view live_script;
extern const std::string_view live_style;

struct ServedFile {
  std::shared_ptr<const std::string> content;  // absent if there is none yet, or it is unreadable
  std::string tag;                             // changes with the content
};

struct ServedFiles {
  ServedFile summary;
  ServedFile metrics;
  ServedFile page;      // always there, with the script that keeps it current
  std::string problem;  // why a file could not be read
};

ServedFiles files_before_first_round();
ServedFiles read_served_files(const std::filesystem::path& folder);

}  // namespace pairqual

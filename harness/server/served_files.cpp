#include "harness/server/served_files.hpp"

#include <fmt/format.h>

#include <cerrno>

#include "base/files.hpp"
#include "harness/server/board.hpp"

namespace pairqual {
namespace {

constexpr std::string_view page_without_report = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
<title>pairqual: no report yet</title>
<style>
body { margin: 0; font: 14px/1.45 system-ui, sans-serif; }
main { margin: 20px; }
</style>
</head>
<body>
<main>There is no report yet. It will appear here when a round has ended.</main>
</body>
</html>
)";

std::string tag_of(std::string_view content) {
  return fmt::format("{:x}", std::hash<std::string_view>{}(content));
}

ServedFile served_as_is(std::optional<std::string> content) {
  if (!content) return {};
  std::string tag = tag_of(*content);
  return {std::make_shared<const std::string>(std::move(*content)), std::move(tag)};
}

// A stored page may fetch nothing. The served one may ask its own server.
ServedFile served_live(std::string page) {
  constexpr std::string_view policy = "default-src 'none';";
  std::string tag = tag_of(page);
  if (const std::size_t place = page.find(policy); place != std::string::npos)
    page.insert(place + policy.size(), " connect-src 'self';");
  page.insert(std::min(page.rfind("</body>"), page.size()),
              fmt::format("<div id=\"live\" data-page=\"{}\">\n<style>\n{}</style>\n"
                          "<p role=\"status\">This page is not known to be current.</p>\n"
                          "<script>\n{}</script>\n</div>\n",
                          tag, live_style, live_script));
  return {std::make_shared<const std::string>(std::move(page)), std::move(tag)};
}

}  // namespace

ServedFiles files_before_first_round() {
  return {.page = served_live(std::string{page_without_report})};
}

ServedFiles read_served_files(const std::filesystem::path& folder) {
  ServedFiles files;
  const auto read = [&](const char* name) {
    std::optional<std::string> content = try_read_file(folder / name);
    if (!content) files.problem = fmt::format("cannot read {}: {}", name, error_text(errno));
    return content;
  };
  files.summary = served_as_is(read(served_summary));
  files.metrics = served_as_is(read(served_metrics));
  files.page = served_live(read(served_page).value_or(std::string{page_without_report}));
  return files;
}

}  // namespace pairqual

#include "reports/render/render.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/files.hpp"
#include "base/json.hpp"
#include "reports/render/formats.hpp"

namespace pairqual {
namespace {

std::string_view variable(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace

std::string render(Format format, const Summary& summary, std::span<const StoredRun> runs,
                   const RenderOptions& options) {
  switch (format) {
    case Format::table: return render_table(summary, runs, options);
    case Format::html: return render_html(summary, runs);
    case Format::junit: return render_junit(summary, runs);
    case Format::markdown: return render_markdown(summary, runs);
    case Format::csv: return render_csv(summary, runs);
    case Format::prometheus: return render_prometheus(summary, runs);
    case Format::json: break;
  }
  return to_json(summary, JsonLayout::indented) + "\n";
}

RenderOptions terminal_options(int descriptor) {
  RenderOptions options;
  if (isatty(descriptor) == 0) return options;
  options.colour = variable("NO_COLOR").empty() && variable("TERM") != "dumb";
  winsize window{};
  if (ioctl(descriptor, TIOCGWINSZ, &window) == 0 && window.ws_col > 0) {
    options.width = std::max<std::size_t>(window.ws_col, 40);
  }
  return options;
}

void write_run_reports(const StoredRun& run, const Summary& summary) {
  const std::filesystem::path folder{run.path};
  write_file_atomically(folder / "summary.json", render(Format::json, summary, {&run, 1}));
  write_file_atomically(folder / "junit.xml", render(Format::junit, summary, {&run, 1}));
  write_file_atomically(folder / "report.html", render(Format::html, summary, {&run, 1}));
}

}  // namespace pairqual

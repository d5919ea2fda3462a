#include "reports/render/render.hpp"

#include "base/files.hpp"
#include "base/json.hpp"
#include "reports/render/formats.hpp"
#include "reports/store/run_directory.hpp"

namespace pairqual {
void render(Format format, const Summary& summary, std::span<const StoredRun> runs,
            const RenderOptions& options, const TextSink& sink) {
  switch (format) {
    case Format::table: return sink(render_table(summary, runs, options));
    case Format::html: return sink(render_html(summary, runs));
    case Format::junit: return sink(render_junit(summary, runs));
    case Format::markdown: return sink(render_markdown(summary, runs));
    case Format::csv: return render_csv(summary, runs, sink);
    case Format::curves: return render_curves(summary, sink);
    case Format::prometheus: return sink(render_prometheus(summary, runs));
    case Format::json: break;
  }
  stream_json(summary, sink);
  sink("\n");
}

std::string render(Format format, const Summary& summary, std::span<const StoredRun> runs,
                   const RenderOptions& options) {
  std::string text;
  render(format, summary, runs, options, [&](std::string_view piece) { text += piece; });
  return text;
}

void write_run_reports(const StoredRun& run, const Summary& summary) {
  const auto write = [&](const char* name, Format format) {
    stream_file_atomically(std::filesystem::path{run.path} / name, [&](const TextSink& sink) {
      render(format, summary, {&run, 1}, {}, sink);
    });
  };
  write(summary_file, Format::json);
  write(junit_file, Format::junit);
  write(page_file, Format::html);
}

}  // namespace pairqual

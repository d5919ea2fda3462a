#include "reports/diff/diff_formats.hpp"

#include "base/json.hpp"

namespace pairqual {

void render_diff(DiffFormat format, const RunDiff& diff, const TextSink& sink) {
  switch (format) {
    case DiffFormat::table: return sink(diff_table(diff));
    case DiffFormat::markdown: return sink(diff_markdown(diff));
    case DiffFormat::html: return sink(diff_html(diff));
    case DiffFormat::junit: return sink(diff_junit(diff));
    case DiffFormat::json: break;
  }
  stream_json(diff, sink);
  sink("\n");
}

}  // namespace pairqual

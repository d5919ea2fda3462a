// One summary in every format. docs/reports.md describes them.
#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "base/text_sink.hpp"
#include "matrix/records/summary.hpp"
#include "reports/text/terminal.hpp"

namespace pairqual {

enum class Format : std::uint8_t { table, json, html, junit, markdown, csv, prometheus, curves };
constexpr auto names_of(Format) {
  return names("table", "json", "html", "junit", "markdown", "csv", "prometheus", "curves");
}

// How many of a pair's latest attempts the format needs, each with its own time and figures.
constexpr std::size_t latest_attempts_shown(Format format) {
  return format == Format::html ? 60 : 1;
}

// `runs` are those that the summary was made of. Their evidence files are read where a format shows
// a fault; one that is unreadable is named in its place.
std::string render(Format format, const Summary& summary, std::span<const StoredRun> runs,
                   const RenderOptions& options = {});
// The same, in pieces. Use this for json, csv and curves, which grow with the number of pairs.
void render(Format format, const Summary& summary, std::span<const StoredRun> runs,
            const RenderOptions& options, const TextSink& sink);

// Writes summary.json, junit.xml and report.html into the run's directory: each atomically, and in
// that order, so that a kill loses the least. Throws EnvironmentError.
void write_run_reports(const StoredRun& run, const Summary& summary);

}  // namespace pairqual

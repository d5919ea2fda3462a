// One diff in every format. docs/diff.md describes them.
#pragma once

#include <string>

#include "base/text_sink.hpp"
#include "matrix/diff/diff.hpp"

namespace pairqual {

enum class DiffFormat : std::uint8_t { table, json, markdown, html, junit };
constexpr auto names_of(DiffFormat) {
  return names("table", "json", "markdown", "html", "junit");
}

void render_diff(DiffFormat format, const RunDiff& diff, const TextSink& sink);

std::string diff_table(const RunDiff& diff);
std::string diff_markdown(const RunDiff& diff);
std::string diff_html(const RunDiff& diff);
std::string diff_junit(const RunDiff& diff);

}  // namespace pairqual

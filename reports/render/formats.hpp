// The renderers behind render(), one file each.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "matrix/records/summary.hpp"
#include "reports/render/render.hpp"

namespace pairqual {

using Runs = std::span<const StoredRun>;

std::string render_table(const Summary& summary, Runs runs, const RenderOptions& options);
std::string render_html(const Summary& summary, Runs runs);
std::string render_junit(const Summary& summary, Runs runs);
std::string render_markdown(const Summary& summary, Runs runs);
void render_csv(const Summary& summary, Runs runs, const TextSink& sink);
void render_curves(const Summary& summary, const TextSink& sink);
std::string render_prometheus(const Summary& summary, Runs runs);

struct JunitTest {
  // CI servers count `skipped` as green, so what was planned and did not run is an `error`.
  enum class Result : std::uint8_t { pass, failure, error, skipped };

  std::string subject;  // a pair or a device
  std::string name;
  Result result = Result::pass;
  std::string type;
  std::string message;
  std::string details;
  Seconds seconds{};
};

struct JunitSuite {
  std::string name;
  bool synthetic = false;
  std::optional<Timestamp> started;
  std::vector<std::pair<std::string, std::string>> properties;
  std::vector<JunitTest> tests;
  std::string output;
};
std::string junit_text(const JunitSuite& suite);

// The verdict comes first, so that the list is red whenever the verdict is not a pass.
std::vector<JunitTest> junit_tests(const Summary& summary, std::span<const StoredRun> runs);

}  // namespace pairqual

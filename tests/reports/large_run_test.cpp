#include <gmock/gmock.h>

#include "base/text.hpp"
#include "matrix/findings/summarize.hpp"
#include "tests/reports/sample_runs.hpp"

namespace pairqual {
namespace {

using testing::HasSubstr;

// 256 devices, whose 57,344 pairs across rails were skipped. One other pair fails.
StoredRun separate_rails() {
  StoredRun run = healthy_run(cluster(32, 8), {"put.1k"});
  const Interned reason{"its rails do not connect"};
  for (Attempt& attempt : run.attempts) {
    if (attempt.initiator.str().back() == attempt.target.str().back()) continue;
    attempt.outcome = Outcome::skip;
    attempt.reason = reason;
  }
  break_path(run, "node32/mlx5_7", "node31/mlx5_7");
  return run;
}

TEST(LargeRun, ReportsStayShortAndStillTellTheFailureAndTheSkips) {
  const StoredRun run = separate_rails();
  const Summary summary = summarize({&run, 1});
  for (const auto& [format, max_bytes] : {std::pair{Format::table, 6_KiB},
                                          {Format::markdown, 16_KiB},
                                          {Format::junit, 512_KiB},
                                          {Format::html, 2_MiB}}) {
    const std::string text = flowing(render(format, summary, {&run, 1}));
    EXPECT_LT(text.size(), max_bytes) << name_of(format);
    EXPECT_TRUE(text.find("57344 attempts skipped: its rails do not connect") != std::string::npos)
        << name_of(format);
    EXPECT_TRUE(text.find("1 request posted") != std::string::npos) << name_of(format);
  }

  std::string csv;
  std::size_t largest_piece = 0;
  render(Format::csv, summary, {&run, 1}, {}, [&](std::string_view piece) {
    csv += piece;
    largest_piece = std::max(largest_piece, piece.size());
  });
  EXPECT_LT(largest_piece, 128_KiB);
  EXPECT_EQ(std::ranges::count(csv, '\n'), 1 + 256 * 255);
  EXPECT_THAT(split(csv.substr(0, 1000), '\n').at(1),
              HasSubstr("node32/mlx5_7,node31/mlx5_7,true,fail,0,1,0,0,1,,,put.1k,\"stall: 1"));
}

}  // namespace
}  // namespace pairqual

// The sentences and lists that all formats of a diff share. Every list is bounded.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "matrix/diff/diff.hpp"

namespace pairqual::diff_words {

using Texts = std::vector<std::string>;

// "REGRESSION".
std::string_view heading(DiffVerdict verdict);
// The most urgent changes, or why there is no answer, in one sentence.
std::string headline(const RunDiff& diff);
// "14 slower, 56 results compared".
std::string counts(const RunDiff& diff);
// "old (5 runs)".
std::string side(const std::string& name, std::span<const std::string> runs);
// Why it cannot pass, then the notes.
Texts remarks(const RunDiff& diff);

// The changes of one kind.
struct Section {
  DiffKind kind = DiffKind::slower;
  std::string title;
  std::vector<const DiffGroup*> groups;
  std::string more;  // says what is left out, if anything is
};
std::vector<Section> sections(const RunDiff& diff, std::size_t most_groups);

// "node2/mlx5_1 (14 pairs)".
std::string subject(const DiffGroup& group);
// "bw.put: was 100.0 Gb/s, now 80.0 Gb/s (-20.0%)", and a detail, for each speed and outcome.
struct Line {
  std::string change;
  std::string detail;
  const DiffSpeed* speed = nullptr;
};
std::vector<Line> lines(const DiffGroup& group);

// "bw.put", or "bw.put (mtu=1024)".
std::string name(const DiffSpeed& speed);
std::string figure(const DiffSpeed& speed, double value);
// "-20.0%".
std::string percent(double change);
// "70 samples in 5 runs on each side".
std::string basis(const DiffSpeed& speed);

// Each case over all its pairs. If some are left out, they are those that moved least.
struct SpeedTable {
  Texts head;
  std::vector<Texts> rows;
  std::vector<const DiffSpeed*> speeds;  // one for each row
  std::string more;
};
SpeedTable speed_table(const RunDiff& diff);
inline constexpr std::string_view speed_table_notice =
    "Medians over all pairs. Noise is how far one pair can get worse by chance.";

// "firmware: was 1, now 2 (a, b and c)". A change that many hosts or devices share takes one line.
Texts fact_lines(std::span<const FactChange> changes);

}  // namespace pairqual::diff_words

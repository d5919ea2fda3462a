#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include "base/name_positions.hpp"
#include "base/text.hpp"
#include "matrix/topology/device_name.hpp"
#include "reports/render/table_parts.hpp"
#include "reports/text/text_layout.hpp"
#include "reports/text/wording.hpp"

namespace pairqual {
namespace {

// The rows of a matrix, which are also its columns.
struct Axis {
  std::vector<std::string> labels;
  NamePositions position;  // of each device
  bool by_host = false;
};

Axis axis_of(const Summary& summary, bool by_host) {
  const ShortNames names{summary};
  Axis axis{.by_host = by_host};
  std::map<std::string, std::uint32_t> known;
  const std::vector<std::string> placed = texts_of(summary.topology, &Placement::device);
  for (const std::string& device : placed.empty() ? summary.devices : placed) {
    const std::string label = by_host ? DeviceName::parse(device).host : names.device(device);
    const auto [entry, added] = known.try_emplace(label, axis.labels.size());
    if (added) axis.labels.push_back(by_host && label.empty() ? "(no host)" : label);
    axis.position.set(device, entry->second);
  }
  return axis;
}

// In the order of Present.
constexpr auto marks = names("X", "X", "~", "~", "!", "?", "v", "k", "r", "c", "+");
static_assert(marks.size() == present_count);

std::string_view mark_of(Present present) {
  return marks.at(static_cast<std::size_t>(present));
}

// A, B ... Z, AA, AB. Numbers would be mistaken for the devices' own.
std::string letters(std::size_t index) {
  std::string key;
  for (++index; index > 0; index = (index - 1) / 26) {
    key.insert(key.begin(), static_cast<char>('A' + (index - 1) % 26));
  }
  return key;
}

// Which cells give their attempts as "48 of 100". The others have only a mark.
enum class ShownCounts : std::uint8_t { all, with_failures, none };

struct Detail {
  ShownCounts counts;
  bool named_columns;
  std::size_t tables = 1;  // that its columns may be spread over
};

bool shows_counts(const PairTally& tally, Detail detail) {
  if (detail.counts == ShownCounts::none) return false;
  return tally.failed > 0 || (detail.counts == ShownCounts::all && tally.passed > 0);
}

GridCell cell_of(const PairTally& tally, Detail detail) {
  if (tally.pair_count() == 0) return {"."};
  const Present now = tally.worst_now();
  if (!shows_counts(tally, detail)) return {std::string{mark_of(now)}, tone_of(now)};
  const std::string counts = fmt::format("{} of {}", tally.passed, tally.passed + tally.failed);
  return {now == Present::pass ? counts : fmt::format("{} {}", mark_of(now), counts), tone_of(now)};
}

Grid grid_of(const Axis& axis, const std::vector<PairTally>& tallies, Detail detail) {
  const std::size_t size = axis.labels.size();
  Grid grid{.rows = {{GridCell{}}}, .align = Grid::Align::right};
  for (std::size_t row = 0; row < size; ++row) {
    const std::string& label = axis.labels[row];
    grid.rows.front().push_back({detail.named_columns ? label : letters(row)});
    auto& cells = grid.rows.emplace_back();
    cells.push_back({detail.named_columns ? label : letters(row) + " " + label});
    for (std::size_t column = 0; column < size; ++column) {
      cells.push_back(cell_of(tallies[row * size + column], detail));
    }
  }
  return grid;
}

std::string legend(const Axis& axis, const std::vector<PairTally>& tallies, Detail detail,
                   bool of_launches) {
  std::set<Present> shown;
  for (const PairTally& tally : tallies) {
    if (tally.pair_count() > 0) shown.insert(tally.worst_now());
  }
  std::vector<std::string> keys;
  if (std::ranges::any_of(tallies,
                          [&](const PairTally& tally) { return shows_counts(tally, detail); }))
    keys.emplace_back(of_launches ? "counts are launches that passed"
                                  : "counts are attempts that passed");
  if (detail.counts == ShownCounts::all) shown.erase(Present::pass);
  for (const Present status : shown) {
    keys.push_back(fmt::format("{} {}", mark_of(status), name_of(status)));
  }
  keys.emplace_back(". not planned");
  return join(keys, "; ") + (axis.by_host ? "; a mark shows the worst pair" : "");
}

std::optional<std::string> matrix_if_it_fits(const Summary& summary, const Axis& axis,
                                             bool directed, const RenderOptions& options) {
  const std::size_t size = axis.labels.size();
  if (size * 3 > options.width) return std::nullopt;
  const ProgramTests program_tests{summary};
  std::vector<PairTally> tallies(size * size);
  for (const PairHealth& pair : summary.pairs) {
    if (pair.directed != directed) continue;
    PairTally& cell =
        tallies[axis.position.at(pair.initiator) * size + axis.position.at(pair.target)];
    cell.add(pair);
    const Tally tests = program_tests.on(pair);
    cell.passed -= tests.passed;
    cell.failed -= tests.failed;
  }
  const std::string host = ShortNames{summary}.common_host();
  const std::string heading = fmt::format(
      "{}{}{}", summary.topology.empty() ? "" : "In the order of rails and switches. ",
      axis.by_host   ? "By host. "
      : host.empty() ? ""
                     : fmt::format("Host {}. ", one_line(host)),
      directed ? "Row -> column: the initiator (row) posts to the target (column)."
               : "Undirected pairs, each shown once: both ends send, or the direction is unknown.");
  // The devices of one host keep the counts of their failures, even if that takes two tables.
  constexpr std::size_t one_host = 8;
  using enum ShownCounts;
  for (const Detail detail :
       {Detail{all, true}, Detail{with_failures, true}, Detail{all, false},
        Detail{with_failures, false}, Detail{with_failures, true, size <= one_host ? 2U : 1U},
        Detail{none, true}, Detail{none, false}}) {
    const Grid grid = grid_of(axis, tallies, detail);
    if (grid.width() > detail.tables * options.width) continue;
    return paragraph("", heading, options.width) + grid.text(options.width, options.colour) +
           paragraph("  ", legend(axis, tallies, detail, !program_tests.empty()), options.width);
  }
  return std::nullopt;
}

std::string host_list(const Summary& summary, const Axis& hosts, bool directed,
                      const RenderOptions& options) {
  constexpr std::size_t max_hosts = 12;
  struct Host {
    std::string name;
    PerEnd<PairTally> as;
    PairTally all;
  };
  std::vector<Host> list;
  list.reserve(hosts.labels.size());
  for (const std::string& label : hosts.labels) list.push_back({.name = label});
  for (const PairHealth& pair : summary.pairs) {
    if (pair.directed != directed) continue;
    Host& from = list[hosts.position.at(pair.initiator)];
    Host& to = list[hosts.position.at(pair.target)];
    from.as.initiator.add(pair);
    to.as.target.add(pair);
    from.all.add(pair);
    if (&to != &from) to.all.add(pair);
  }
  std::erase_if(list, [](const Host& host) { return host.all.pair_count() == 0; });
  std::ranges::stable_sort(list, std::greater{}, [](const Host& host) { return host.all.now; });
  const auto cell = [](const PairTally& tally) {
    return GridCell{tally.pair_count() == 0 ? "none" : tally.statuses(), tally.worst()};
  };
  Grid grid;
  grid.rows.push_back(directed
                          ? std::vector<GridCell>{{""}, {"pairs as initiator"}, {"pairs as target"}}
                          : std::vector<GridCell>{{""}, {"undirected pairs"}});
  std::map<Present, std::uint64_t> others;
  for (const Host& host : list) {
    if (grid.rows.size() > max_hosts) {
      ++others[host.all.worst_now()];
    } else if (directed) {
      grid.rows.push_back({{host.name}, cell(host.as.initiator), cell(host.as.target)});
    } else {
      grid.rows.push_back({{host.name}, cell(host.all)});
    }
  }
  std::string text = "By host, worst first.\n" + grid.text(options.width, options.colour);
  for (const auto& [status, count] : others) {
    text += fmt::format("  and {} whose worst pair is: {}\n", count_of(count, "more host"),
                        name_of(status));
  }
  return text;
}

}  // namespace

std::string matrix_text(const Summary& summary, const RenderOptions& options) {
  const Axis devices = axis_of(summary, /*by_host=*/false);
  const Axis hosts = axis_of(summary, /*by_host=*/true);
  std::vector<std::string> matrices;
  for (const bool directed : {true, false}) {
    if (std::ranges::find(summary.pairs, directed, &PairHealth::directed) == summary.pairs.end()) {
      continue;
    }
    auto text = matrix_if_it_fits(summary, devices, directed, options);
    if (!text) text = matrix_if_it_fits(summary, hosts, directed, options);
    matrices.push_back(text ? *text : host_list(summary, hosts, directed, options));
  }
  return join(matrices, "\n");
}

}  // namespace pairqual

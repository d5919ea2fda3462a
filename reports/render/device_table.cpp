#include "reports/render/device_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "matrix/records/pair_count.hpp"
#include "reports/render/table_parts.hpp"
#include "reports/text/escape.hpp"
#include "reports/text/text_layout.hpp"
#include "reports/text/wording.hpp"

namespace pairqual {
namespace {

using DeviceRowList = std::vector<const DeviceHealth*>;

double lowest_share(const DeviceHealth& row) {
  const auto share = [](const std::optional<DeviceBandwidth>& one) {
    return one ? one->of_like.value_or(1) : 1;
  };
  return std::min(share(row.in), share(row.out));
}

DeviceRowList rows_to_show(const Summary& summary, DeviceRowsShown shown, std::size_t few) {
  return telling_devices(summary, shown == DeviceRowsShown::all ? SIZE_MAX : few);
}

// "390.0 (100%)", with the case if the table has several.
std::string bandwidth_cell(const std::optional<DeviceBandwidth>& one, bool with_case) {
  if (!one) return "";
  std::string text = readable_figure(one->gbps);
  if (one->of_like) text += fmt::format(" ({:.0f}%)", 100 * *one->of_like);
  return with_case ? text + " " + one->case_name.str() : text;
}

std::string rate_cell(const DeviceHealth& row) {
  if (!row.rate_gbps) return "";
  if (!row.usual_rate_gbps) return fmt::format("{:g}", *row.rate_gbps);
  return fmt::format("{:g} of {:g}", *row.rate_gbps, *row.usual_rate_gbps);
}

// "And 500 more: 499 pass, 1 incomplete, at 98% to 103% of their like."
std::string other_devices(const Summary& summary, const DeviceRowList& shown) {
  std::map<DeviceStanding, std::uint64_t> counts;
  std::set<double> shares;
  for (const DeviceHealth& row : summary.device_health) {
    if (std::ranges::binary_search(shown, &row)) continue;
    ++counts[row.standing];
    for (const std::optional<DeviceBandwidth>& one : {row.in, row.out}) {
      if (one && one->of_like) shares.insert(100 * *one->of_like);
    }
  }
  if (counts.empty()) return "";
  const std::vector<std::string> parts = texts_of(counts, [](const auto& count) {
    return fmt::format("{} {}", grouped(count.second), name_of(count.first));
  });
  return fmt::format("And {} more ({}){}.", grouped(summary.device_health.size() - shown.size()),
                     join(parts, ", "),
                     shares.empty() ? ""
                                    : fmt::format(", at {:.0f}% to {:.0f}% of their like",
                                                  *shares.begin(), *shares.rbegin()));
}

struct DeviceTable {
  std::string legend;  // empty if there are no figures
  Grid grid;           // without the columns that would be empty
};

DeviceTable device_table(const DeviceRowList& rows, bool with_reasons) {
  std::vector<std::string> cases;
  bool undirected = false;
  for (const DeviceHealth* row : rows) {
    for (const std::optional<DeviceBandwidth>& one : {row->in, row->out}) {
      if (one) add_once(cases, one->case_name.str());
      undirected = undirected || (one && one->direction == DataDirection::both);
    }
  }
  Grid grid{.rows = {{{"device"}, {"standing"}, {"in"}, {"out"}, {"firmware"}, {"rate"}, {"why"}}}};
  for (const DeviceHealth* row : rows) {
    const auto figure = [&](const std::optional<DeviceBandwidth>& one) {
      return GridCell{bandwidth_cell(one, cases.size() > 1),
                      one && one->slow ? std::optional{Status::degraded} : std::nullopt};
    };
    grid.rows.push_back({{row->device},
                         {std::string{name_of(row->standing)}, tone_of(row->standing)},
                         figure(row->in),
                         figure(row->out),
                         {row->firmware},
                         {rate_cell(*row)},
                         {with_reasons ? row->reason : ""}});
  }
  Grid columns = grid.transposed();
  std::erase_if(columns.rows, [](const std::vector<GridCell>& column) {
    return std::all_of(column.begin() + 1, column.end(),
                       [](const GridCell& cell) { return cell.text.empty(); });
  });
  if (cases.empty()) return {"", columns.transposed()};
  return {fmt::format("Gb/s{} with its peers, and as a share of the devices like it.{}",
                      cases.size() == 1 ? " of " + cases.front() : "",
                      undirected ? " An undirected figure stands under both in and out." : ""),
          columns.transposed()};
}

std::string csv_number(const std::optional<double>& value) {
  return value ? fmt::format("{:.6g}", *value) : "";
}

std::string csv_bandwidth(const std::optional<DeviceBandwidth>& one) {
  if (!one) return ",,,";
  return fmt::format("{},{},{},{}", csv_number(one->gbps), csv_number(one->of_like), one->peers,
                     csv_field(one->case_name.str()));
}

}  // namespace

Status tone_of(DeviceStanding standing) {
  switch (standing) {
    case DeviceStanding::failing: return Status::fail;
    case DeviceStanding::suspect: return Status::flaky;
    case DeviceStanding::degraded:
    case DeviceStanding::slow: return Status::degraded;
    case DeviceStanding::affected:
    case DeviceStanding::incomplete: return Status::incomplete;
    case DeviceStanding::known_issue:
    case DeviceStanding::untested:
    case DeviceStanding::replaced: return Status::untested;
    case DeviceStanding::cleared:
    case DeviceStanding::pass: break;
  }
  return Status::pass;
}

std::vector<const DeviceHealth*> telling_devices(const Summary& summary, std::size_t limit) {
  // Of the healthy ones, a few are enough for comparison.
  constexpr std::size_t healthy_examples = 3;
  DeviceRowList rows =
      transformed(summary.device_health, [](const DeviceHealth& row) { return &row; });
  if (rows.size() <= limit) return rows;
  const auto healthy = std::ranges::count(rows, DeviceStanding::pass, &DeviceHealth::standing);
  std::ranges::stable_sort(rows, {}, [](const DeviceHealth* row) {
    const bool stands_out =
        is_named(row->standing) || (row->in && row->in->slow) || (row->out && row->out->slow);
    return std::tuple{!stands_out, row->standing, lowest_share(*row)};
  });
  rows.resize(std::min(limit, rows.size() - static_cast<std::size_t>(healthy) + healthy_examples));
  std::ranges::sort(rows);
  return rows;
}

std::string devices_text(const Summary& summary, DeviceRowsShown shown,
                         const RenderOptions& options) {
  const DeviceRowList rows = rows_to_show(summary, shown, 12);
  if (rows.empty()) return "";
  const DeviceTable table = device_table(rows, false);
  const std::string others = other_devices(summary, rows);
  return paragraph("", trim("Devices, worst first. " + table.legend), options.width) +
         table.grid.text(options.width, options.colour) +
         (others.empty() ? "" : paragraph("  ", others + " --by device lists all.", options.width));
}

std::string devices_markdown(const Summary& summary, DeviceRowsShown shown) {
  const DeviceRowList rows = rows_to_show(summary, shown, 32);
  if (rows.empty()) return "";
  const DeviceTable table = device_table(rows, true);
  std::string text =
      "## Devices\n\n" + markdown_text(trim("Worst first. " + table.legend)) + "\n\n";
  for (const std::vector<GridCell>& row : table.grid.rows) {
    std::vector<std::string> cells = texts_of(row, [](const GridCell& cell) {
      return fmt::format("{0}{1}{0}",
                         cell.status.value_or(Status::pass) == Status::pass ? "" : "**",
                         markdown_text(cell.text));
    });
    if (&row == &table.grid.rows.front()) {
      for (std::string& heading : cells) heading[0] = static_cast<char>(heading[0] - 'a' + 'A');
      text += fmt::format("| {} |\n", join(cells, " | "));
      std::ranges::fill(cells, "---");
    }
    text += fmt::format("| {} |\n", join(cells, " | "));
  }
  const std::string others = other_devices(summary, rows);
  return others.empty() ? text : text + "\n" + others + " `--by device` lists all.\n";
}

std::string devices_csv(const Summary& summary) {
  const std::size_t unreadable = summary.unreadable_runs.size();
  std::string text =
      "device,host,standing,in_gbps,in_of_like,in_peers,in_case,out_gbps,out_of_like,out_peers,"
      "out_case,firmware,rate_gbps,usual_rate_gbps,model,guid,reason,synthetic,tested";
  text += unreadable == 0 ? "\r\n" : ",unreadable_runs\r\n";
  for (const DeviceHealth& row : summary.device_health) {
    text += fmt::format("{},{},{},{},{},{},{},{},{},{},{},{},{}", csv_field(row.device),
                        csv_field(row.host), name_of(row.standing), csv_bandwidth(row.in),
                        csv_bandwidth(row.out), csv_field(row.firmware), csv_number(row.rate_gbps),
                        csv_number(row.usual_rate_gbps), csv_field(row.model), csv_field(row.guid),
                        csv_field(row.reason), summary.synthetic, csv_field(summary.tested));
    text += unreadable == 0 ? "\r\n" : fmt::format(",{}\r\n", unreadable);
  }
  return text;
}

}  // namespace pairqual

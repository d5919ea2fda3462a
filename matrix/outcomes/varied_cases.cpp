#include "matrix/outcomes/varied_cases.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <numeric>
#include <tuple>

#include "base/sorted.hpp"
#include "base/statistics.hpp"
#include "base/text.hpp"
#include "matrix/outcomes/latest_figures.hpp"
#include "matrix/records/memory_choice.hpp"

namespace pairqual::diagnosis {
namespace {

std::optional<double> setting_number(const std::string& value) {
  double number = 0;
  const char* const end = value.data() + value.size();
  const auto [stop, error] = std::from_chars(value.data(), end, number);
  if (error != std::errc{} || stop != end || !std::isfinite(number)) return std::nullopt;
  return number;
}

// The values of one name. Numbers rise, and words keep the order in which they were planned.
struct SettingOrder {
  SettingOrder(const std::string& setting, const std::vector<CaseVariant>& variants)
      : name{setting} {
    const auto values =
        transformed(variants, [&](const CaseVariant& one) { return one.variant.values()[name]; });
    numeric = std::ranges::all_of(
        values, [](const std::string& value) { return setting_number(value).has_value(); });
    for (const std::string& value : values) {
      const double place = numeric ? *setting_number(value) : static_cast<double>(known.size());
      places.push_back(known.try_emplace(value, place).first->second);
    }
  }

  // The best axis is the greatest.
  [[nodiscard]] auto fitness_as_axis() const {
    return std::tuple{known.size() > 1, name == "size", numeric, known.size()};
  }

  std::string name;
  bool numeric = false;
  std::map<std::string, double> known;
  std::vector<double> places;  // by variant
};

void put_in_order(VariedCase& sweep) {
  auto settings = transformed(sweep.names, [&](const std::string& name) {
    return SettingOrder{name, sweep.variants};
  });
  std::ranges::stable_sort(settings, {}, &SettingOrder::fitness_as_axis);
  sweep.names = transformed(settings, &SettingOrder::name);
  std::vector<std::size_t> order(sweep.variants.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](std::size_t left, std::size_t right) {
    for (const SettingOrder& setting : settings) {
      if (setting.places[left] != setting.places[right])
        return setting.places[left] < setting.places[right];
    }
    return false;
  });
  sweep.variants = transformed(order, [&](std::size_t index) { return sweep.variants[index]; });
}

// A test's name may end in a number too, but only a row of a table has that size of message.
std::vector<bool> rows_of_size_tables(const AttemptTable& table) {
  auto sizes = transformed(table.cases(), [](const std::string& name) {
    const std::size_t slash = name.rfind('/');
    return slash == std::string::npos ? std::nullopt : to_number(name.substr(slash + 1));
  });
  std::vector<bool> is_row(sizes.size());
  for (const Cell& cell : table.cells()) {
    if (const auto size = std::exchange(sizes[cell.workload], std::nullopt))
      is_row[cell.workload] = cell.rows.front().attempt->request_bytes == size;
  }
  return is_row;
}

CaseVariant size_row_variant(const AttemptTable& table, CaseIndex row) {
  const std::string& name = table.cases()[row];
  const std::size_t slash = name.rfind('/');
  const auto launch = table.find_case(name.substr(0, slash));
  Variant::Values values = table.variant_of(row).values();
  const bool size_is_taken = launch && table.variant_of(*launch).values().contains("size");
  values[size_is_taken ? "bytes" : "size"] = name.substr(slash + 1);
  return {name, Variant{values}, launch ? table.cases()[*launch] : ""};
}

std::vector<VariedCase> find_sweeps(const AttemptTable& table) {
  const std::vector<bool> is_row = rows_of_size_tables(table);
  std::vector<VariedCase> sweeps;
  std::map<std::tuple<std::string, std::vector<std::string>, bool>, std::size_t> positions;
  for (CaseIndex index = 0; index < table.cases().size(); ++index) {
    if (!is_row[index] && table.variant_of(index).empty()) continue;
    const CaseVariant one = is_row[index]
                                ? size_row_variant(table, index)
                                : CaseVariant{table.cases()[index], table.variant_of(index)};
    std::string plain = table.plain_case(index);
    if (is_row[index]) plain.erase(plain.rfind('/'));
    const auto names =
        texts_of(one.variant.values(), [](const auto& value) { return value.first; });
    const auto [position, is_new] =
        positions.try_emplace({plain, names, bool{is_row[index]}}, sweeps.size());
    if (is_new) sweeps.push_back({plain, names});
    sweeps[position->second].variants.push_back(one);
  }
  // A program that prints one size again and again varies nothing. Nor does --memory.
  std::erase_if(sweeps, [&](const VariedCase& sweep) {
    return sweep.variants.size() == 1 && (is_row[*table.find_case(sweep.variants[0].case_name)] ||
                                          join(sweep.names, ",") == memory_setting);
  });
  std::ranges::for_each(sweeps, put_in_order);
  return sweeps;
}

// `size` is the variant's, or 0.
std::optional<double> message_rate(const Attempt& attempt, std::uint64_t size) {
  if (attempt.extras->mpps) return *attempt.extras->mpps;
  const std::uint64_t bytes = attempt.request_bytes.value_or(size);
  if (!attempt.gbps || bytes == 0) return std::nullopt;
  return *attempt.gbps * 1000 / 8 / static_cast<double>(bytes);
}

// From the same attempts as the case's bandwidth and median latency.
CurveFigures curve_figures(const AttemptTable& table, const Cell& cell, std::uint64_t size) {
  CurveFigures figures;
  std::vector<double> rates;
  std::vector<double> tails;
  const LatestFigures latest{table, cell};
  for (const Row& row : cell.rows) {
    const Attempt& attempt = *row.attempt;
    if (!latest.include(row)) continue;
    if (const auto rate = message_rate(attempt, size)) rates.push_back(*rate);
    if (!attempt.latency) continue;
    // What another tool did not give is stored as its median.
    const auto is_known = [&](double us) {
      return us != attempt.latency->p50_us || !table.runs()[row.run].record.names_labels();
    };
    if (is_known(attempt.latency->p99_us)) tails.push_back(attempt.latency->p99_us);
    if (is_known(attempt.latency->max_us))
      figures.latency_max_us =
          std::max(figures.latency_max_us.value_or(0), attempt.latency->max_us);
  }
  figures.mpps = median_of(std::move(rates));
  figures.latency_p99_us = median_of(std::move(tails));
  return figures;
}

}  // namespace

void add_sweeps(const AttemptTable& table, Summary& summary) {
  summary.sweeps = find_sweeps(table);
  if (summary.sweeps.empty()) return;
  std::vector<std::optional<std::uint64_t>> sizes(table.cases().size());  // of the variants
  for (const VariedCase& sweep : summary.sweeps) {
    for (const CaseVariant& one : sweep.variants)
      sizes[*table.find_case(one.case_name)] = to_number(one.variant.values()["size"]).value_or(0);
  }
  // The pairs' cases are the cells, in their order.
  auto next = table.cells().begin();
  for (PairHealth& pair : summary.pairs) {
    for (CaseHealth& health : pair.cases) {
      const Cell& cell = *next++;
      if (const auto size = sizes[cell.workload]) health.curve = curve_figures(table, cell, *size);
    }
  }
}

}  // namespace pairqual::diagnosis

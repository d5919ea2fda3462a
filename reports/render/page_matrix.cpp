// Every pair's result, packed so that a million of them fit a page, which reads them in place.
// page/matrix.js is the other half of this encoding.
#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_map>

#include "base/name_positions.hpp"
#include "matrix/records/find_case.hpp"
#include "reports/render/page_parts.hpp"
#include "reports/render/pair_findings.hpp"
#include "reports/text/wording.hpp"

namespace pairqual {
namespace {

constexpr std::uint64_t digit_base = 90;
constexpr std::size_t max_measure_bytes = 11'000'000;
constexpr std::size_t max_missing_texts = 200;

using KeyedPairs = std::vector<std::pair<std::uint64_t, const PairHealth*>>;

void append_digits(std::string& digits, std::uint64_t number, std::uint64_t width) {
  for (; width > 0; --width, number /= digit_base) {
    char digit = static_cast<char>('#' + number % digit_base);
    if (digit >= '<') ++digit;
    if (digit >= '\\') ++digit;
    digits += digit;
  }
}

std::uint64_t figure_code(const std::optional<double>& value) {
  if (!value || std::isnan(*value)) return 0;
  const double within = std::clamp(*value, 0.001, 998'000.0);
  const double decade = std::max(0.0, std::floor(std::log10(within)) + 3);
  const double mantissa = std::round(within / std::pow(10, decade - 5));
  return static_cast<std::uint64_t>(1 + 900 * decade + mantissa - 100);
}

KeyedPairs keyed_pairs(const Summary& summary) {
  const NamePositions devices{summary.devices};
  const std::uint64_t count = summary.devices.size();
  KeyedPairs pairs;
  pairs.reserve(summary.pairs.size());
  for (const PairHealth& pair : summary.pairs) {
    const std::uint64_t row = devices.at(pair.initiator) + (pair.directed ? 0 : count);
    pairs.emplace_back(row * count + devices.at(pair.target), &pair);
  }
  if (!std::ranges::is_sorted(pairs)) std::ranges::sort(pairs);
  return pairs;
}

std::vector<std::uint64_t> runs_of_keys(const KeyedPairs& pairs) {
  std::vector<std::uint64_t> runs;
  std::uint64_t next = 0;
  for (const auto& [key, pair] : pairs) {
    if (runs.empty() || key != next) runs.insert(runs.end(), {key - next, 0});
    ++runs.back();
    next = key + 1;
  }
  return runs;
}

void pack_profiles(PackedMatrix& matrix, const Summary& summary, const KeyedPairs& pairs) {
  const NamePositions cases{summary.cases};
  const PairFindings findings{summary};
  std::unordered_map<Interned, std::uint64_t> missing;
  std::map<Profile, std::uint64_t> known;
  std::vector<std::uint32_t> numbers;
  numbers.reserve(pairs.size());
  for (const auto& [key, pair] : pairs) {
    Profile profile{.status = present_of(*pair), .finding = findings.of(*pair)};
    if (!pair->missing.empty() && missing.size() < max_missing_texts &&
        missing.try_emplace(pair->missing, missing.size()).second)
      matrix.missing.push_back(pair->missing);
    if (const auto text = missing.find(pair->missing); text != missing.end())
      profile.missing = text->second;
    for (const CaseHealth& one : pair->cases) {
      profile.cases.insert(profile.cases.end(),
                           {cases.at(one.case_name), static_cast<std::uint64_t>(present_of(one)),
                            one.passed, one.failed, one.skipped, one.errors, one.not_applicable});
    }
    const auto [entry, added] = known.try_emplace(profile, known.size());
    if (added) matrix.profiles.push_back(std::move(profile));
    numbers.push_back(static_cast<std::uint32_t>(entry->second));
  }
  for (std::uint64_t room = digit_base; room < known.size(); room *= digit_base) {
    ++matrix.profile_width;
  }
  for (const std::uint64_t number : numbers) {
    append_digits(matrix.profile_digits, number, matrix.profile_width);
  }
}

void pack_measures(PackedMatrix& matrix, const Summary& summary, const KeyedPairs& pairs) {
  // By case, then by whether it is a latency.
  std::map<std::pair<std::uint64_t, bool>, MeasureColumn> columns;
  const NamePositions cases{summary.cases};
  for (const PairHealth& pair : summary.pairs) {
    for (const CaseHealth& health : pair.cases) {
      if (health.gbps) columns[{cases.at(health.case_name), false}].metric = "bandwidth";
      if (health.latency_us) columns[{cases.at(health.case_name), true}].metric = "latency";
    }
  }
  for (auto& [key, column] : columns) {
    const Interned name = summary.cases[key.first];
    if ((matrix.measures.size() + 1) * 2 * pairs.size() > max_measure_bytes) {
      matrix.measures_left_out.push_back(name);
      continue;
    }
    column.case_index = key.first;
    for (const auto& entry : pairs) {
      const CaseHealth* health = find_case(*entry.second, name, cases);
      const auto measure = key.second ? &CaseHealth::latency_us : &CaseHealth::gbps;
      append_digits(column.digits, health == nullptr ? 0 : figure_code(health->*measure), 2);
    }
    matrix.measures.push_back(std::move(column));
  }
}

}  // namespace

PackedMatrix pack_matrix(const Summary& summary) {
  const KeyedPairs pairs = keyed_pairs(summary);
  PackedMatrix matrix{.key_runs = runs_of_keys(pairs)};
  pack_profiles(matrix, summary, pairs);
  pack_measures(matrix, summary, pairs);
  return matrix;
}

}  // namespace pairqual

#include "matrix/speed/faster_variants.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <tuple>

#include "base/errors.hpp"
#include "base/sorted.hpp"
#include "base/text.hpp"

namespace pairqual::diagnosis {
namespace {

// Their values are numbers, but are no amounts.
constexpr auto numbered_choices = names("tclass", "tc", "tos", "dscp", "sl", "gid", "gid-index",
                                        "pkey", "pkey-index", "qp-timeout", "retry-count");

// A case's place among those that differ from it in one name.
struct Place {
  Interned family;  // the case's name without that value
  Interned name;
  std::optional<double> amount;
};

std::optional<double> amount_in(std::string name, const std::string& value) {
  std::ranges::replace(name, '_', '-');
  if (contains(numbered_choices, lower_case(name))) return std::nullopt;
  return amount_of_value(value);
}

std::vector<Place> places_of(const AttemptTable& table, CaseIndex workload) {
  std::vector<Place> places;
  // The one transfer of --op is over so soon that its figure is mostly luck.
  if (table.cases()[workload].starts_with("custom.")) return places;
  const Variant::Values values = table.variant_of(workload).values();
  for (const auto& [name, value] : values) {
    if (name == "op") continue;  // each operation has a speed of its own
    Variant::Values others = values;
    others.erase(name);
    places.push_back(
        {Variant{others}.added_to(table.plain_case(workload)), name, amount_in(name, value)});
  }
  return places;
}

struct FamilyMember {
  std::optional<double> amount;
  double speed = 0;
  Series* series = nullptr;
};

void compare_family(Interned name, std::vector<FamilyMember>& family,
                    std::vector<FasterVariant>& found) {
  const auto has_amount = [](const FamilyMember& one) { return one.amount.has_value(); };
  const bool of_amounts = std::ranges::any_of(family, has_amount);
  // A word among amounts, such as "max", has no known place on their curve.
  if (of_amounts) std::erase_if(family, std::not_fn(has_amount));
  std::ranges::stable_sort(family, {}, &FamilyMember::amount);
  const auto fastest = std::ranges::max_element(family, {}, &FamilyMember::speed);
  for (auto one = family.begin(); one != family.end(); ++one) {
    auto other = fastest;
    if (of_amounts && (one < fastest || lower_case(name) == "mtu")) {
      other = std::ranges::max_element(family.begin(), one + 1, {}, &FamilyMember::speed);
    } else if (of_amounts) {
      other = std::ranges::max_element(one, family.end(), {}, &FamilyMember::speed);
    }
    if (other->speed > one->speed) found.push_back({one->series, other->series});
  }
}

}  // namespace

std::optional<double> amount_of_value(const std::string& value) {
  try {
    return static_cast<double>(parse_size(value));
  } catch (const InputError&) {
    try {
      return parse_duration(value).count();
    } catch (const InputError&) {
      return std::nullopt;
    }
  }
}

std::vector<FasterVariant> faster_variants(const AttemptTable& table, std::span<Series> all) {
  std::vector<std::vector<Place>> places;
  for (CaseIndex one = 0; one < table.cases().size(); ++one)
    places.push_back(places_of(table, one));
  std::vector<FasterVariant> found;
  std::map<std::tuple<std::uint32_t, Interned, Interned>, std::vector<FamilyMember>> families;
  for (std::size_t at = 0; at < all.size(); ++at) {
    Series& series = all[at];
    for (const Place& place : places[series.cell->workload]) {
      if (const std::optional<double> speed = series.planned_speed()) {
        families[{series.rows.front().run, place.family, place.name}].push_back(
            {place.amount, *speed, &series});
      }
    }
    if (at + 1 < all.size() && all[at + 1].cell->link == series.cell->link) continue;
    for (auto& [key, family] : families) compare_family(std::get<2>(key), family, found);
    families.clear();
  }
  return found;
}

}  // namespace pairqual::diagnosis

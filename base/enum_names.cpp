#include "base/enum_names.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <vector>

#include "base/errors.hpp"
#include "base/text.hpp"

namespace pairqual {

namespace {

// How many letters must be added, dropped, changed, or swapped with their neighbour.
std::size_t typing_mistakes(std::string_view typed, std::string_view meant) {
  std::vector costs(typed.size() + 1, std::vector<std::size_t>(meant.size() + 1));
  for (std::size_t i = 0; i <= typed.size(); ++i) {
    for (std::size_t j = 0; j <= meant.size(); ++j) {
      std::size_t& cost = costs[i][j] = i + j;
      if (i == 0 || j == 0) continue;
      cost = std::min({costs[i - 1][j] + 1, costs[i][j - 1] + 1,
                       costs[i - 1][j - 1] + (typed[i - 1] == meant[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && typed[i - 1] == meant[j - 2] && typed[i - 2] == meant[j - 1])
        cost = std::min(cost, costs[i - 2][j - 2] + 1);
    }
  }
  return costs.back().back();
}

// Letter case and a flag's dashes do not count. A name that was cut short is the last choice.
std::optional<std::string_view> closest_name(std::string_view name,
                                             std::span<const std::string_view> valid) {
  const auto bare = [](std::string_view text) {
    return lower_case(text.substr(std::min(text.find_first_not_of('-'), text.size())));
  };
  const std::string typed = bare(name);
  const std::size_t allowed = std::min<std::size_t>(typed.size() / 3, 3);
  std::optional<std::string_view> closest;
  std::size_t fewest = allowed + 2;
  for (const std::string_view each : valid) {
    const std::string meant = bare(each);
    if (each == name || typed.size() > meant.size() + allowed) continue;
    const std::size_t mistakes = std::min(typing_mistakes(typed, meant), allowed + 1);
    if (mistakes >= fewest || (mistakes > allowed && (allowed == 0 || !meant.starts_with(typed))))
      continue;
    fewest = mistakes;
    closest = each;
  }
  return closest;
}

}  // namespace

std::string did_you_mean(std::string_view name, std::span<const std::string_view> valid) {
  const auto guess = closest_name(name, valid);
  return guess ? fmt::format(" (did you mean '{}'?)", *guess) : "";
}

std::string unknown_name_text(std::string_view what, std::string_view name,
                              std::span<const std::string_view> valid) {
  return fmt::format("unknown {} '{}'{}; valid: {}", what, name, did_you_mean(name, valid),
                     join(valid, ", "));
}

void throw_unknown(std::string_view what, std::string_view name,
                   std::span<const std::string_view> valid) {
  throw InputError(unknown_name_text(what, name, valid));
}

}  // namespace pairqual

#include "harness/access/grant.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/errors.hpp"
#include "base/sorted.hpp"
#include "base/text.hpp"
#include "matrix/topology/name_patterns.hpp"

namespace pairqual {
namespace {

constexpr std::uint64_t largest_card = 65535;
constexpr std::uint64_t longest_range = 4096;

std::optional<Card> to_card(std::string_view text) {
  const auto number = to_number(trim(text));
  if (!number || *number > largest_card) return std::nullopt;
  return static_cast<Card>(*number);
}

// Empty unless it is a list of distinct numbers.
std::vector<Card> cards_in(const std::string& list) {
  std::vector<Card> cards;
  for (const std::string& part : split(list, ',')) {
    const auto card = to_card(part);
    if (!card || contains(cards, *card)) return {};
    cards.push_back(*card);
  }
  return cards;
}

Grant unreadable(const char* variable, const std::string& value) {
  return {.problem = fmt::format(
              "the queue's grant cannot be read: {} is '{}', not a list of card numbers", variable,
              value)};
}

// Splits "^host/5" into "^host/" and "5".
std::pair<std::string, std::string> prefix_and_device(const std::string& term) {
  const std::size_t slash = term.find('/');
  const std::size_t start =
      slash != std::string::npos ? slash + 1 : std::min(term.find_first_not_of("^="), term.size());
  return {term.substr(0, start), term.substr(start)};
}

}  // namespace

std::optional<std::string> process_variable(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? std::nullopt : std::optional<std::string>{value};
}

std::optional<Grant> read_grant() {
  const auto given = process_variable("TASK_DEVICE");
  if (!given && process_variable("TASKQUEUE_INSIDE") != "1") return std::nullopt;
  const std::vector<Card> numbers = cards_in(given.value_or(""));
  if (numbers.empty()) return unreadable("TASK_DEVICE", given.value_or(""));
  Grant grant{.cards = numbers, .logical = numbers, .as_given = *given};
  const auto visible_text = process_variable("ASCEND_RT_VISIBLE_DEVICES");
  if (!visible_text) return grant;
  const std::vector<Card> visible = cards_in(*visible_text);
  if (visible.empty()) return unreadable("ASCEND_RT_VISIBLE_DEVICES", *visible_text);
  const bool positions = std::ranges::max(numbers) < visible.size();
  for (std::size_t index = 0; index < numbers.size(); ++index) {
    const auto found =
        positions ? visible.begin() + numbers[index] : std::ranges::find(visible, numbers[index]);
    if (found == visible.end()) {
      return Grant{.problem = fmt::format("the queue's grant cannot be read: TASK_DEVICE={} does "
                                          "not match ASCEND_RT_VISIBLE_DEVICES={}",
                                          *given, *visible_text)};
    }
    grant.cards[index] = *found;
    grant.logical[index] = static_cast<Card>(found - visible.begin());
  }
  return grant;
}

bool ends_with_the_grant(std::span<const std::string> words) {
  const auto grant = process_variable("TASK_DEVICE");
  return grant && words.size() >= 2 && words[words.size() - 2] == "--device" &&
         (words.back() == grant || words.back() == process_variable("ASCEND_RT_VISIBLE_DEVICES"));
}

std::map<std::string, std::string> process_environment() {
  std::map<std::string, std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::size_t equals = text.find('=');
    if (equals != std::string_view::npos)
      variables.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return variables;
}

std::map<std::string, std::string> job_labels() {
  std::map<std::string, std::string> labels;
  for (const auto& [label, variable] : {std::pair{"job.task-submit", "TASKQUEUE_TASK_ID"},
                                        {"job.slurm", "SLURM_JOB_ID"},
                                        {"job.github", "GITHUB_RUN_ID"},
                                        {"job.gitlab", "CI_JOB_ID"},
                                        {"grant.task-device", "TASK_DEVICE"},
                                        {"grant.visible-devices", "ASCEND_RT_VISIBLE_DEVICES"}}) {
    if (const auto value = process_variable(variable)) labels[label] = *value;
  }
  return labels;
}

DeviceMap DeviceMap::parse(std::string_view text) {
  DeviceMap map;
  if (text == "suffix") return map;
  for (const std::string& entry : split(text.empty() ? "," : text, ',')) {
    const std::vector<std::string> sides = split(entry, '=');
    const auto card = sides.size() == 2 ? to_card(sides[0]) : std::nullopt;
    if (!card || trim(sides[1]).empty()) {
      throw InputError(
          fmt::format("'{}' is neither suffix nor a list such as 5=mlx5_2,6=mlx5_3", text));
    }
    map.devices_.emplace(*card, trim(sides[1]));
  }
  return map;
}

std::string DeviceMap::translate(std::string_view list, bool lenient) const {
  std::vector<std::string> terms;
  for (const std::string& term : expand_ranges(list)) {
    const auto [prefix, device] = prefix_and_device(term);
    const auto card = to_card(device);
    if (!card || devices_.empty()) {
      terms.push_back(prefix + (card ? std::to_string(*card) : device));
      continue;
    }
    const auto [first, last] = devices_.equal_range(*card);
    if (first == last && !lenient)
      throw InputError(fmt::format("--device-map has no card {}", device));
    for (auto entry = first; entry != last; ++entry) terms.push_back(prefix + entry->second);
  }
  return join(terms, ",");
}

std::vector<std::string> expand_ranges(std::string_view list) {
  std::vector<std::string> terms;
  for (const std::string& part : split_list(list)) {
    const std::string term{trim(part)};
    const auto [prefix, device] = prefix_and_device(term);
    const std::vector<std::string> ends = split(device, '-');
    const auto first = ends.size() == 2 ? to_number(ends[0]) : std::nullopt;
    const auto last = first ? to_number(ends[1]) : std::nullopt;
    if (!last) {
      terms.push_back(term);
    } else if (*last < *first || *last - *first >= longest_range) {
      throw InputError(fmt::format("'{}' is not a low-to-high range of at most {} numbers", term,
                                   longest_range));
    } else {
      for (std::uint64_t step = 0; step <= *last - *first; ++step)
        terms.push_back(prefix + std::to_string(*first + step));
    }
  }
  return terms;
}

}  // namespace pairqual

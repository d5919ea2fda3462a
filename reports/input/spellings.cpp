#include "reports/input/spellings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/text.hpp"
#include "matrix/topology/name_patterns.hpp"
#include "reports/input/text_file.hpp"

namespace pairqual {
namespace {

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

std::optional<Seconds> read_clock_duration(std::string_view text) {
  const std::vector<std::string> parts = split(text, ':');
  if (parts.size() != 3) return std::nullopt;  // 3:11 may be hours or minutes
  Seconds total{};
  for (const std::string& part : parts) {
    const auto number = read_decimal(part);
    if (!number) return std::nullopt;
    total = total * 60 + Seconds{*number};
  }
  return total;
}

// A spreadsheet may have turned card 5 into 5.0 or 5E+00, or into an error.
std::string device_label(const std::string& word) {
  if (word.starts_with('#') || means_nothing(word) || lower_case(word) == "inf") {
    throw InputError(fmt::format("'{}' is not a device", excerpt(word)));
  }
  const auto number =
      word.find_first_of(".+") == std::string::npos ? std::nullopt : read_decimal(word);
  return number && *number == std::floor(*number) ? fmt::format("{:.0f}", *number) : word;
}

}  // namespace

SpeltOutcome read_outcome(std::string_view text) {
  std::string word = lower_case(text);
  std::erase_if(word, [](char c) { return std::string_view{" _-.!/[]"}.find(c) != SIZE_MAX; });
  if (is_among(word,
               {"pass", "passed", "ok", "success", "successful", "succeeded", "通过", "成功"})) {
    return {Outcome::pass};
  }
  if (is_among(word, {"fail", "failed", "failure", "notok", "nok", "失败"})) return {Outcome::fail};
  if (is_among(word, {"timeout", "timedout", "hang", "hung", "超时"})) {
    return {Outcome::fail, FaultKind::hang};
  }
  if (is_among(word, {"crash", "crashed"})) return {Outcome::fail, FaultKind::crash};
  if (is_among(word, {"skip", "skipped", "notrun", "disabled", "cancelled", "canceled", "跳过"})) {
    return {Outcome::skip};
  }
  if (is_among(word, {"notapplicable", "na"})) return {Outcome::not_applicable};
  if (is_among(word, {"error", "errored"})) return {Outcome::error};
  throw_unknown("outcome", excerpt(text), names_of(Outcome{}));
}

std::optional<double> read_decimal(std::string_view text) {
  std::string plain{trim(text)};
  // Of a point and a comma, the first groups thousands.
  const std::size_t first = plain.find_first_of(".,");
  if (first != std::string::npos && plain[first] != plain[plain.find_last_of(".,")]) {
    std::erase(plain, char{plain[first]});
  }
  std::ranges::replace(plain, ',', '.');
  double number = 0;
  const char* const end = plain.data() + plain.size();
  const auto [stop, error] = std::from_chars(plain.data(), end, number);
  if (error != std::errc{} || stop != end || !std::isfinite(number) || number < 0) return {};
  return number;
}

Seconds read_seconds(std::string_view text) {
  constexpr Seconds longest = std::chrono::days{3650};
  std::string plain = lower_case(trim(text));
  auto seconds = read_clock_duration(plain);
  if (const auto number = read_decimal(plain)) seconds = Seconds{*number};
  if (seconds && *seconds <= longest) return *seconds;
  std::ranges::replace(plain, ',', '.');
  try {
    return parse_duration(plain);
  } catch (const InputError&) {
    throw InputError(fmt::format("'{}' is not a number of seconds", excerpt(text)));
  }
}

bool means_nothing(std::string_view text) {
  return is_among(lower_case(text), {"", "-", "n/a", "#n/a", "nan", "null", "none", "unknown"});
}

std::vector<std::string> read_device_list(std::string_view text) {
  std::string spaced{means_nothing(text) ? "" : text};
  for (const std::string_view mark : {"<->", "->", "↔", "→", "，"}) {
    for (std::size_t at = 0; (at = spaced.find(mark, at)) != std::string::npos;) {
      spaced.replace(at, mark.size(), mark.size(), ' ');
    }
  }
  // A slash divides numbers, but belongs to a name. 0-7 is left whole, since it may be a range.
  const bool only_numbers = spaced.find_first_not_of("0123456789/ []()") == std::string::npos;
  const std::string_view dividers = only_numbers ? "/[]()" : ",;|&[](){}'\"\t\n";
  const auto in_name = [&](std::size_t at) {
    return at < spaced.size() && spaced[at] != ' ' && dividers.find(spaced[at]) == SIZE_MAX;
  };
  std::vector<std::string> devices(1);
  for (std::size_t at = 0; at < spaced.size(); ++at) {
    // Brackets that touch a name are a part of it, as in gpu[01,03]/mlx5_[01].
    const std::size_t close = spaced[at] == '[' ? spaced.find_first_of("[]", at + 1) : SIZE_MAX;
    if (!only_numbers && close != SIZE_MAX && spaced[close] == ']' &&
        (!devices.back().empty() || in_name(close + 1))) {
      devices.back().append(spaced, at, close - at + 1);
      at = close;
    } else if (in_name(at)) {
      devices.back() += spaced[at];
    } else {
      devices.emplace_back();
    }
  }
  std::erase(devices, "");
  std::ranges::transform(devices, devices.begin(), device_label);
  return devices;
}

std::vector<std::string> written_out(const std::vector<std::string>& devices) {
  std::vector<std::string> names;
  for (const std::string& device : devices) {
    if (device.find('[') == std::string::npos) {
      names.push_back(device);
      continue;
    }
    const auto listed = names_in(device, 2);
    if (!listed) throw InputError(fmt::format("'{}' is not one device or two", excerpt(device)));
    names.insert(names.end(), listed->begin(), listed->end());
  }
  return names;
}

std::string read_device(std::string_view role, std::string_view text) {
  const std::vector<std::string> devices = read_device_list(text);
  if (devices.empty()) throw InputError(fmt::format("no {}", role));
  if (devices.size() > 1) {
    throw InputError(fmt::format("the {} '{}' is not one device", role, excerpt(text)));
  }
  return devices.front();
}

}  // namespace pairqual

#include "matrix/topology/name_patterns.hpp"

#include <fmt/format.h>
#include <fnmatch.h>
#include <strings.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/text.hpp"

namespace pairqual {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;
constexpr std::string_view list_separators = ",; \t\n";
constexpr std::size_t most_digits = 18;

struct NumberRange {
  std::uint64_t first = 0;
  std::uint64_t last = 0;
  std::size_t width = 1;  // to which zeros pad a number

  [[nodiscard]] bool holds(std::string_view digits, std::uint64_t number) const {
    return number >= first && number <= last &&
           (digits.size() == width || (digits.size() > width && digits.front() != '0'));
  }
};

// A star, one character as a shell writes it, or a number.
struct PatternPart {
  std::string glob;  // empty for a number
  std::vector<NumberRange> numbers;
  bool has_two_meanings = false;
};

bool shell_matches(const std::string& pattern, const std::string& name) {
  return fnmatch(pattern.c_str(), name.c_str(), FNM_CASEFOLD) == 0;
}

bool equal_in_any_case(std::string_view left, std::string_view right) {
  return left.size() == right.size() &&
         (left.empty() || strncasecmp(left.data(), right.data(), left.size()) == 0);
}

// Empty unless all of it is such a list as 01-16,20.
std::vector<NumberRange> slurm_ranges(std::string_view list) {
  std::vector<NumberRange> ranges;
  for (const std::string& range : split(list, ',')) {
    const std::size_t dash = range.find('-');
    const std::string low = range.substr(0, dash);
    const std::string high = dash == nowhere ? low : range.substr(dash + 1);
    const auto first = to_number(low);
    const auto last = to_number(high);
    if (!first || !last || *first > *last || std::max(low.size(), high.size()) > most_digits)
      return {};
    ranges.push_back({*first, *last, low.size()});
  }
  return ranges;
}

PatternPart bracket_part(const std::string& brackets) {
  std::string inside = brackets.substr(1, brackets.size() - 2);
  std::erase(inside, ' ');
  if (inside.empty() || inside.find_first_not_of("0123456789,-") != nowhere) return {brackets};
  PatternPart part{.numbers = slurm_ranges(inside)};
  const bool long_range =
      std::ranges::count(inside, '-') == 1 && inside.find('-') + 2 < inside.size();
  if (long_range || inside.find(',') != nowhere) {
    if (!part.numbers.empty()) return part;
    throw InputError(fmt::format(
        "'{:.60}' is not a list of numbers and low-to-high ranges, such as [01-16,20]", brackets));
  }
  part.has_two_meanings = inside[0] == '0' && !part.numbers.empty() && part.numbers[0].width > 1;
  if (!part.has_two_meanings) part.numbers.clear();
  for (std::uint64_t digit = 0; digit <= 9; ++digit) {
    if (shell_matches(brackets, std::to_string(digit))) part.numbers.push_back({digit, digit});
  }
  return part;
}

// The size of the brackets that `text` starts with, or 0 if they are not closed.
std::size_t brackets_size(std::string_view text) {
  std::size_t at = text.starts_with("[!") || text.starts_with("[^") ? 2 : 1;
  for (const std::size_t first = at; at < text.size(); ++at) {
    if (text[at] == ']' && at > first) return at + 1;
    if (!text.substr(at).starts_with("[:")) continue;  // a class, such as [:digit:]
    at = text.find(":]", at + 2);
    if (at++ == nowhere) break;
  }
  return 0;
}

std::vector<PatternPart> parts_of(std::string_view pattern) {
  std::vector<PatternPart> parts;
  for (bool closed = true; !pattern.empty();) {
    std::size_t size = pattern[0] == '\\' ? 2 : 1;
    if (pattern[0] == '[' && closed) {
      size = std::max(brackets_size(pattern), size);
      closed = size > 1;
    }
    const std::string text{pattern.substr(0, size)};
    pattern.remove_prefix(text.size());
    if (text == "*" && !parts.empty() && parts.back().glob == "*") continue;
    parts.push_back(text[0] == '[' && size > 1 ? bracket_part(text) : PatternPart{text});
  }
  return parts;
}

// Marks where in `name` the part can end, if it starts at `from`.
void mark_ends(const PatternPart& part, std::string_view name, std::size_t from,
               std::vector<bool>& ends) {
  if (!part.glob.empty()) {
    if (from < name.size() && shell_matches(part.glob, {name[from]})) ends[from + 1] = true;
    return;
  }
  for (std::size_t size = 1; size <= most_digits && from + size <= name.size(); ++size) {
    const std::string_view digits = name.substr(from, size);
    const auto number = to_number(digits);
    if (!number) return;
    const auto holds = [&](const NumberRange& range) { return range.holds(digits, *number); };
    if (std::ranges::any_of(part.numbers, holds)) ends[from + size] = true;
  }
}

bool is_ip_address(std::string_view host) {
  return host.find(':') != nowhere || host.find_first_not_of("0123456789.*?[],-") == nowhere;
}

std::string_view without_root_dot(std::string_view host) {
  return host.substr(0, host.size() - (host.ends_with('.') ? 1 : 0));
}

// `name`, up to the dot after as many labels as `model` has.
std::string_view cut_like(std::string_view model, std::string_view name) {
  std::size_t end = name.find('.');
  for (auto dots = std::ranges::count(model, '.'); dots > 0 && end != nowhere; --dots) {
    end = name.find('.', end + 1);
  }
  return name.substr(0, end);
}

bool one_host_matches(std::string_view pattern, std::string_view host) {
  pattern = without_root_dot(pattern);
  host = without_root_dot(host);
  if (!has_wildcard(pattern)) {
    return equal_in_any_case(pattern, host) || adds_domain(pattern, host) ||
           adds_domain(host, pattern);
  }
  if (name_matches(std::string{pattern}, std::string{host})) return true;
  if (host.empty() || is_ip_address(host)) return false;
  const std::string_view short_pattern = cut_like(host, pattern);
  // *.site1 names nothing but a domain, so a host must be known to be in it.
  if (short_pattern == "*" || (short_pattern != pattern && is_ip_address(pattern))) return false;
  return name_matches(std::string{short_pattern}, std::string{cut_like(pattern, host)});
}

// Whether each of `names` could be followed by each of the part's numbers, within the limit.
bool append_numbers(const PatternPart& part, std::size_t limit, std::vector<std::string>& names) {
  std::vector<std::string> longer;
  for (const std::string& name : names) {
    for (const NumberRange& range : part.numbers) {
      if (range.last - range.first >= limit - longer.size()) return false;
      for (std::uint64_t number = range.first; number <= range.last; ++number) {
        longer.push_back(fmt::format("{}{:0{}}", name, number, range.width));
      }
    }
  }
  names = std::move(longer);
  return true;
}

bool is_wildcard(const PatternPart& part) {
  return has_wildcard(part.glob);
}

// None unless is_plain_list().
std::vector<std::string> items_of(std::string_view list) {
  const auto is_name = [](const std::string& item) {
    return (is_alphanumeric(item[0]) || item.find_first_of("*?[:_") == 0) &&
           item.find_first_of("()#") == nowhere;
  };
  std::vector<std::string> items;
  for (const std::string& part : split_list(list, ",;\n")) {
    std::vector<std::string> words = split_list(part, " \t");
    std::erase(words, "");
    for (std::string& word : words) {
      const bool is_prose = words.size() > 1 && word.find_first_of("0123456789*?[") == nowhere;
      if (is_prose || !is_name(word)) return {};
      items.push_back(std::move(word));
    }
  }
  return items;
}

std::vector<std::string> names_of_slurm_item(std::string_view item, std::size_t limit) {
  constexpr std::size_t longest_name = 255;
  const auto refuse = [&](std::string_view problem) {
    throw InputError(fmt::format("'{:.60}' {}", item, problem));
  };
  std::vector<std::string> names(1);
  for (std::string_view rest = item; !rest.empty();) {
    const std::size_t close = rest.find(']');
    const bool numbers = rest[0] == '[' && close != nowhere;
    const std::string_view text = rest.substr(0, numbers ? close + 1 : rest.find('[', 1));
    rest.remove_prefix(text.size());
    const PatternPart part{.numbers = slurm_ranges(numbers ? text.substr(1, close - 1) : "")};
    if (part.numbers.empty() && text.find_first_of("[]*?;/\\") != nowhere)
      refuse("is not a name with low-to-high ranges, such as gpu[01-16,20]");
    if (names[0].size() + (numbers ? 0 : text.size()) > longest_name) refuse("is too long");
    if (numbers ? !append_numbers(part, limit, names) : limit == 0) refuse("makes too many names");
    for (std::string& name : names) name += numbers ? "" : text;
  }
  return names;
}

}  // namespace

std::vector<std::string> split_list(std::string_view list, std::string_view separators) {
  std::vector<std::string> items(list.empty() ? 0 : 1);
  for (std::size_t at = 0, close = 0; at < list.size(); ++at) {
    if (list[at] == '[') {
      const std::size_t next = list.find_first_of("[]", at + 1);
      if (next != nowhere && list[next] == ']') close = next;
    }
    if (at >= close && separators.find(list[at]) != nowhere) {
      items.emplace_back();
    } else {
      items.back() += list[at];
    }
  }
  return items;
}

void check_pattern(std::string_view pattern) {
  parts_of(pattern);
}

bool name_matches(const std::string& pattern, const std::string& name) {
  // A label may itself hold what a pattern treats specially.
  if (equal_in_any_case(pattern, name)) return true;
  if (pattern.find('[') == nowhere) return shell_matches(pattern, name);
  std::vector<bool> reached(name.size() + 1);
  reached[0] = true;
  for (const PatternPart& part : parts_of(pattern)) {
    const auto first = std::find(reached.begin(), reached.end(), true);
    if (first == reached.end()) return false;
    if (part.glob == "*") {
      std::fill(first, reached.end(), true);
      continue;
    }
    std::vector<bool> ends(reached.size());
    for (std::size_t from = 0; from < reached.size(); ++from) {
      if (reached[from]) mark_ends(part, name, from, ends);
    }
    reached = std::move(ends);
  }
  return reached.back();
}

bool is_plain_list(std::string_view list) {
  return !items_of(list).empty();
}

bool host_matches(const std::string& hosts, const std::string& host) {
  if (hosts.find_first_of(list_separators) == nowhere) return one_host_matches(hosts, host);
  return equal_in_any_case(hosts, host) ||
         std::ranges::any_of(items_of(hosts), [&](const std::string& pattern) {
           return one_host_matches(pattern, host);
         });
}

bool adds_domain(std::string_view name, std::string_view full) {
  return !name.empty() && full.size() > name.size() && full[name.size()] == '.' &&
         equal_in_any_case(name, full.substr(0, name.size())) && !is_ip_address(full);
}

std::string short_host_name(std::string_view host) {
  return lower_case(is_ip_address(host) ? host : host.substr(0, host.find('.')));
}

bool device_matches(const DeviceName& pattern, const DeviceName& device) {
  const auto number = to_number(pattern.device);
  const bool fits = number ? number == device.number() && pattern.port == device.port
                           : name_matches(pattern.on_host(), device.on_host());
  return fits && (pattern.host.empty() || host_matches(pattern.host, device.host));
}

bool is_name_list(std::string_view list) {
  return !list.empty() && std::ranges::none_of(parts_of(list), is_wildcard);
}

std::optional<std::vector<std::string>> names_in(std::string_view list, std::size_t limit) {
  constexpr std::size_t longest_name = 1024;
  std::vector<std::string> all;
  for (const std::string& pattern : items_of(list)) {
    const std::vector<PatternPart> parts = parts_of(pattern);
    if (all.size() == limit || parts.size() > longest_name) return std::nullopt;
    std::vector<std::string> names(1);
    for (const PatternPart& part : parts) {
      if (is_wildcard(part) || part.has_two_meanings) return std::nullopt;
      if (part.glob.empty() && !append_numbers(part, limit - all.size(), names))
        return std::nullopt;
      for (std::string& name : names) name += part.glob;
    }
    all.insert(all.end(), names.begin(), names.end());
  }
  if (all.empty()) return std::nullopt;
  return all;
}

std::vector<std::string> slurm_names_in(std::string_view list, std::size_t limit) {
  std::vector<std::string> all;
  for (const std::string& item : split_list(list, ", ")) {
    if (item.empty()) continue;
    const std::vector<std::string> names = names_of_slurm_item(item, limit - all.size());
    all.insert(all.end(), names.begin(), names.end());
  }
  return all;
}

}  // namespace pairqual

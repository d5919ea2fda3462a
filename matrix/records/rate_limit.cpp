#include "matrix/records/rate_limit.hpp"

#include <fmt/format.h>

#include <charconv>

#include "base/errors.hpp"
#include "base/text.hpp"

namespace pairqual {
namespace {

std::optional<double> decimal_up_to(std::string_view text, double maximum) {
  text = trim(text);
  double number = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  if (error != std::errc{} || stop != end || !(number >= 0 && number <= maximum)) return {};
  return number;
}

}  // namespace

RateLimit RateLimit::parse(std::string_view text, Shares shares) {
  constexpr double largest = 1e9;
  const bool takes_shares = shares == Shares::allowed;
  const auto refusal = [&] {
    return InputError(
        fmt::format("'{}' is not a number from 0{}, or a number for each rate such as {}", text,
                    takes_shares ? ", a share of the port's rate such as 90%" : "",
                    takes_shares ? "200=185,400=370" : "200=4,400=3"));
  };
  RateLimit limit;
  for (const std::string& item : split(text, ',')) {
    const std::size_t equals = item.find('=');
    std::string_view value = trim(std::string_view{item}.substr(equals + 1));
    const bool percent = takes_shares && value.ends_with('%');
    if (percent) value.remove_suffix(1);
    const std::optional<double> number = decimal_up_to(value, percent ? 100 : largest);
    if (!number) throw refusal();
    const Term term{*number, percent};
    if (equals == std::string::npos) {
      if (limit.others_) throw refusal();
      limit.others_ = term;
      continue;
    }
    const double rate = decimal_up_to(item.substr(0, equals), largest).value_or(0);
    if (rate == 0) throw refusal();
    if (!limit.by_rate_.emplace(rate, term).second)
      throw InputError(fmt::format("'{}' gives two limits for {:g} Gb/s", text, rate));
  }
  if (!limit) throw refusal();
  return limit;
}

RateLimit RateLimit::stored(std::string_view text) {
  try {
    return text.empty() ? RateLimit{} : parse(text, Shares::allowed);
  } catch (const InputError&) {
    return {};
  }
}

bool RateLimit::depends_on_rate() const {
  return !by_rate_.empty() || (others_ && others_->percent);
}

std::optional<double> RateLimit::at(std::optional<double> rate_gbps) const {
  if (!rate_gbps && depends_on_rate()) return std::nullopt;
  const double rate = rate_gbps.value_or(0);
  const auto own = by_rate_.find(rate);
  const std::optional<Term> term = own == by_rate_.end() ? others_ : own->second;
  if (!term) return std::nullopt;
  return term->percent ? term->value * rate / 100 : term->value;
}

}  // namespace pairqual

// The value of --min-gbps or --max-latency-us, which may depend on the rate of a pair's ports.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace pairqual {

// "370", "90%" of the rate, or "200=185,400=370". A term with no rate is for all other rates.
class RateLimit {
 public:
  enum class Shares : bool { refused, allowed };

  RateLimit() = default;
  RateLimit(double fixed) : others_{Term{fixed}} {}  // NOLINT(google-explicit-constructor)

  // Throws InputError.
  static RateLimit parse(std::string_view text, Shares shares);
  // For a run's stored setting. What is empty or not understood is no limit.
  static RateLimit stored(std::string_view text);

  explicit operator bool() const { return others_ || !by_rate_.empty(); }
  [[nodiscard]] bool depends_on_rate() const;
  // Nothing if it has no term for that rate. An unknown rate fits only a limit that needs none.
  [[nodiscard]] std::optional<double> at(std::optional<double> rate_gbps) const;

  bool operator==(const RateLimit&) const = default;

 private:
  struct Term {
    double value = 0;
    bool percent = false;

    bool operator==(const Term&) const = default;
  };

  std::map<double, Term> by_rate_;
  std::optional<Term> others_;
};

}  // namespace pairqual

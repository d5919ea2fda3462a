// slowdown_campaign DEVICES HISTORIES [SEED]: prints the rows of the table in docs/trends.md.
#include <fmt/format.h>

#include <future>

#include "base/text.hpp"
#include "tests/slowdowns/noisy_history.hpp"

namespace pairqual::trends {
namespace {

std::string row_for(Conditions conditions, std::uint32_t histories, std::uint64_t seed) {
  const auto percent = [&](std::uint32_t count) {
    return fmt::format("{:.1f}", 100.0 * count / histories);
  };
  const HealthyScore healthy = score_healthy(conditions, histories, seed);
  std::string row = fmt::format("| {} | {}{} | {} | {} |", conditions.devices,
                                name_of(conditions.shape), conditions.shared ? ", shared" : "",
                                percent(healthy.ever), percent(healthy.at_the_end));
  std::uint32_t wrong = 0;
  for (const SlowScope fault :
       {SlowScope::path, SlowScope::device, SlowScope::model, SlowScope::all}) {
    if (conditions.devices == 2 && fault != SlowScope::path) break;
    const DropScore score = score_drop(conditions, fault, histories, seed + histories);
    row += fmt::format(" {} ({}) |", percent(score.found), percent(score.exact));
    wrong += score.wrong_device;
  }
  return row + fmt::format(" {} |\n", wrong);
}

}  // namespace
}  // namespace pairqual::trends

int main(int count, char** words) {
  using namespace pairqual;
  using namespace pairqual::trends;
  const auto number = [&](int position, std::uint64_t otherwise) {
    return position < count ? to_number(words[position]).value_or(0) : otherwise;
  };
  const auto devices = static_cast<std::uint32_t>(number(1, 0));
  const auto histories = static_cast<std::uint32_t>(number(2, 0));
  if (devices < 2 || histories == 0) {
    fmt::print(stderr, "usage: slowdown_campaign DEVICES HISTORIES [SEED]\n");
    return 2;
  }
  std::vector<std::future<std::string>> rows;
  for (const bool shared : {false, true}) {
    for (const NoiseShape shape :
         {NoiseShape::normal, NoiseShape::one_sided, NoiseShape::outliers}) {
      if (shared && devices == 2) continue;
      rows.push_back(std::async(std::launch::async, row_for, Conditions{devices, shape, shared},
                                histories, number(3, 1) << 32U));
    }
  }
  fmt::print(
      "| Devices | Noise | Alarm ever | At the end | Path | Device | Model | All | Wrong |\n");
  for (std::future<std::string>& row : rows) fmt::print("{}", row.get());
}

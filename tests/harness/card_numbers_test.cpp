#include <gmock/gmock.h>

#include "base/sorted.hpp"
#include "harness/cards/numbering.hpp"
#include "tests/reports/temporary_folder.hpp"

namespace pairqual {
namespace {

class CardNumbers : public testing::Test {
 protected:
  using Numbers = std::vector<std::uint32_t>;

  void bind(std::initializer_list<const char*> entries) {
    for (const char* entry : entries) std::filesystem::create_directory(driver_.path() / entry);
  }

  // The runtime shows these two, and counts the faster one first.
  Numbers numbers(const std::optional<std::string>& visible) {
    std::vector<VisibleCard> cards{{0, 0, "0001:0a:00.0"}, {1, 0, "0000:9d:00.0"}};
    number_by_bus(cards, driver_.path(), visible);
    return transformed(cards, &VisibleCard::number);
  }

  TemporaryFolder driver_;
};

TEST_F(CardNumbers, TheHostsBusDecidesWhateverAJobCallsItsCards) {
  bind({"0000:1b:00.0", "0000:9d:00.0", "0000:c3:00.0", "0001:0a:00.0", "bind", "module"});
  EXPECT_EQ(numbers("0,1"), (Numbers{3, 1}));
  EXPECT_EQ(numbers(std::nullopt), (Numbers{3, 1}));
}

TEST_F(CardNumbers, WithoutSysfsTheVariableDecidesIfItHasANumberForEach) {
  EXPECT_EQ(numbers("6, 2,x"), (Numbers{6, 2}));
  for (const char* visible : {"", "6", "6,6", "GPU-1a2b,GPU-3c4d", "-1,2"})
    EXPECT_EQ(numbers(visible), (Numbers{1, 0})) << visible;
}

TEST_F(CardNumbers, AnAddressIsSpelledAsInSysfs) {
  EXPECT_EQ(as_in_sysfs("00000000:3B:00.0"), "0000:3b:00.0");
  EXPECT_EQ(as_in_sysfs("10000:3b:00.0"), "10000:3b:00.0");
  for (const char* other : {"", "5", "3b:00.0", "x:3b:00.0"}) EXPECT_EQ(as_in_sysfs(other), "");
}

}  // namespace
}  // namespace pairqual

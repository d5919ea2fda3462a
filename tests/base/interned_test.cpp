#include "base/interned.hpp"

#include <gtest/gtest.h>

#include <future>
#include <vector>

#include "base/boxed.hpp"

namespace pairqual {
namespace {

TEST(Interned, ComparesAsItsTextDoes) {
  const Interned later{"zz, met first"};
  const Interned earlier{"aa, met second"};
  EXPECT_LT(earlier, later);
  EXPECT_EQ(later, Interned{std::string{"zz, met first"}});
  EXPECT_EQ(later, "zz, met first");
  EXPECT_NE(Interned{std::string_view("a\0b", 3)}, Interned{"a"});
  EXPECT_EQ(Interned{""}, Interned{});
}

TEST(Interned, ThreadsAgreeAndNoTextMovesAsThePoolGrows) {
  const std::string& first = Interned{"kept"}.str();
  const auto make = [] {
    std::vector<Interned> made(5000);
    for (std::size_t index = 0; index < made.size(); ++index) made[index] = std::to_string(index);
    return made;
  };
  auto other = std::async(std::launch::async, make);
  const std::vector<Interned> own = make();
  EXPECT_TRUE(own == other.get());
  for (std::size_t index = 0; index < own.size(); ++index) {
    ASSERT_EQ(own[index].str(), std::to_string(index));
  }
  EXPECT_EQ(&first, &Interned{"kept"}.str());
}

TEST(Boxed, ACopyIsItsOwn) {
  const UsuallyEmpty<std::vector<int>> original{1, 2};
  UsuallyEmpty<std::vector<int>> copy;
  EXPECT_TRUE(copy.begin() == copy.end());
  copy = original;
  copy.push_back(3);
  EXPECT_EQ(original.get(), (std::vector{1, 2}));
  EXPECT_EQ(copy.get(), (std::vector{1, 2, 3}));
}

TEST(UsuallyDefault, KeepsWhatAVisitorChangesAndTakesNoRoomOtherwise) {
  using Numbers = std::pair<int, int>;
  const UsuallyDefault<Numbers> untouched;
  UsuallyDefault<Numbers> lent;
  lent.lend([](Numbers& numbers) { numbers.first = 0; });
  EXPECT_EQ(&*lent, &*untouched);
  lent.lend([](Numbers& numbers) { numbers.first = 1; });
  lent.lend([](Numbers& numbers) { numbers.second = 2; });
  EXPECT_EQ(*lent, (Numbers{1, 2}));
  EXPECT_EQ(*untouched, Numbers{});
  EXPECT_NE(lent, untouched);
  lent.edit() = {};
  EXPECT_EQ(lent, untouched);
}

}  // namespace
}  // namespace pairqual

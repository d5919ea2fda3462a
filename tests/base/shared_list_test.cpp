#include "base/shared_list.hpp"

#include <gmock/gmock.h>

namespace pairqual {
namespace {

using testing::ElementsAre;

TEST(SharedList, AChangeReachesNoOtherHolder) {
  SharedList<int> one{1, 2};
  one.share();
  SharedList<int> other = one;
  EXPECT_EQ(one.get().data(), other.get().data());
  other[0] = 3;
  EXPECT_THAT(one.get(), ElementsAre(1, 2));
  EXPECT_THAT(other.get(), ElementsAre(3, 2));
}

TEST(SharedList, TheLastHolderKeepsTheElementsWhereTheyAre) {
  SharedList<int> list{1, 2};
  list.share();
  const int* const first = list.get().data();
  EXPECT_EQ(list.edit().data(), first);
}

}  // namespace
}  // namespace pairqual

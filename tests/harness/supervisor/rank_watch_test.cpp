#include "harness/supervisor/rank_watch.hpp"

#include <gmock/gmock.h>

namespace pairqual {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

TEST(RankWatch, RankZeroWatchesAllOthersAndTheyOnlyIt) {
  EXPECT_THAT(RankWatch(0, 3).watched(), ElementsAre(1, 2));
  EXPECT_THAT(RankWatch(2, 3).watched(), ElementsAre(0));
  EXPECT_THAT(RankWatch(0, 1).watched(), IsEmpty());
}

TEST(RankWatch, HasMetAllOnceEachThatItWatchesWasHeard) {
  RankWatch conductor{0, 3};
  conductor.hear(1);
  conductor.hear(1);
  EXPECT_FALSE(conductor.has_met_all());
  conductor.hear(2);
  EXPECT_TRUE(conductor.has_met_all());

  RankWatch other{2, 3};
  other.hear(1);
  EXPECT_FALSE(other.has_met_all());
  other.hear(0);
  EXPECT_TRUE(other.has_met_all());
}

TEST(RankWatch, NamesARankOnceItsSilenceIsLongerThanAllowed) {
  RankWatch watch{0, 3};
  const Seconds allowed = 2 * RankWatch::heartbeat_interval;
  EXPECT_THAT(watch.beat(allowed), IsEmpty());
  EXPECT_THAT(watch.beat(allowed), IsEmpty());
  watch.hear(1);
  EXPECT_THAT(watch.beat(allowed), ElementsAre(2));
  watch.lose(2);
  watch.hear(2);
  EXPECT_TRUE(watch.is_lost(2));
  EXPECT_THAT(watch.watched(), ElementsAre(1));
}

TEST(RankWatch, ARankThatLeavesHasAnsweredAndIsNamedOnlyIfItLeftAlone) {
  RankWatch watch{0, 4};
  watch.hear_answer(1);
  watch.hear_leaving(2, Seconds{10});
  EXPECT_THAT(watch.unanswered(), ElementsAre(3));
  EXPECT_THAT(watch.singled_out(Seconds{10.1}), IsEmpty());
  EXPECT_THAT(watch.singled_out(Seconds{11}), ElementsAre(2));
}

}  // namespace
}  // namespace pairqual

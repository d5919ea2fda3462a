// A small part of the campaign in tests/slowdowns.
#include <gtest/gtest.h>

#include "tests/slowdowns/noisy_history.hpp"

namespace pairqual::trends {
namespace {

TEST(Slowdowns, OnePairRarelyRaisesAnAlarmAndItsDropIsFound) {
  for (const NoiseShape shape : {NoiseShape::normal, NoiseShape::one_sided}) {
    EXPECT_LE(score_healthy({.shape = shape}, 100, 1).ever, 2) << name_of(shape);
    EXPECT_GE(score_drop({.shape = shape}, SlowScope::path, 200, 1).found, 184) << name_of(shape);
  }
}

TEST(Slowdowns, EightHealthyDevicesRaiseNoAlarm) {
  for (const bool shared : {false, true})
    EXPECT_EQ(score_healthy({8, NoiseShape::one_sided, shared}, 3, 1).ever, 0) << shared;
}

TEST(Slowdowns, ADropIsPutDownToWhatFell) {
  for (const bool shared : {false, true}) {
    for (const SlowScope fault :
         {SlowScope::path, SlowScope::device, SlowScope::model, SlowScope::all}) {
      const DropScore score = score_drop({8, NoiseShape::normal, shared}, fault, 10, 1);
      EXPECT_GE(score.exact, 8) << name_of(fault) << shared;
      EXPECT_EQ(score.wrong_device, 0) << name_of(fault) << shared;
    }
  }
}

}  // namespace
}  // namespace pairqual::trends

// A small part of the campaign in tests/slowdowns.
#include <gtest/gtest.h>

#include "matrix/trends/step_fit.hpp"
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

// Only some of the figures of so long a history are looked at. Every fifth pair is steady, as the
// pairs to one device can be.
TEST(Slowdowns, ALongHistorysNoiseComesFromAllOfItsPairs) {
  constexpr TrackIndex pairs = 60;
  const auto noise_of = [](RunNumber runs) {
    Random random{1};
    std::vector<std::vector<Sample>> samples(pairs);
    SpeedTable table{.runs = runs};
    TrackList all;
    for (TrackIndex track = 0; track < pairs; ++track) {
      const float width = track % 5 == 0 ? 0 : 0.2F;
      for (RunNumber run = 0; run < runs; ++run)
        samples[track].push_back({run, width * static_cast<float>(random.below(1000)) / 1000});
      table.tracks.push_back({.samples = samples[track]});
      all.push_back(track);
    }
    return StepFit{table, all}.series_of({1}).front().spread;
  };
  EXPECT_NEAR(noise_of(3500) / noise_of(500), 1, 0.05);
}

}  // namespace
}  // namespace pairqual::trends

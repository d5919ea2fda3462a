// Host memory as the control of a failure in a GPU's memory.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "base/errors.hpp"
#include "base/random.hpp"
#include "base/sorted.hpp"
#include "matrix/records/memory_choice.hpp"
#include "tests/matrix/model_fabric.hpp"

namespace pairqual {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAre;

// As with --memory cuda. So many devices in a row share one GPU.
class GpuFabric : public ModelFabric {
 public:
  explicit GpuFabric(DeviceIndex devices, DeviceIndex sharing = 1)
      : ModelFabric{devices, {"put.1k[memory=cuda]", "get.1k[memory=cuda]"}} {
    behaviours.emplace_back([sharing](Pair pair, Attempt& attempt) {
      if (!attempt.case_name.str().ends_with("]")) return;
      attempt.variant = in_cuda();
      attempt.extras.edit().gpus = PerEnd<GpuUse>{{fmt::format("gpu{}", pair.initiator / sharing)},
                                                  {fmt::format("gpu{}", pair.target / sharing)}};
    });
  }

  Summary run_with_controls() {
    run_plan();
    for (int wave = 0; wave < max_follow_up_waves; ++wave) {
      const std::vector<FollowUp> wanted = next_tests(run, allowed);
      if (wanted.empty()) break;
      for (const FollowUp& next : wanted) {
        attempt(next.pair,
                next.in_host_memory ? in_cuda().removed_from(next.case_name).str() : next.case_name,
                next.purpose);
      }
    }
    return summary();
  }

 private:
  static Variant in_cuda() { return Variant{Variant::Values{{"memory", "cuda"}}}; }
};

bool has_end(Pair pair, DeviceIndex device) {
  return pair.initiator == device || pair.target == device;
}

TEST(MemoryChoice, HasOneSpelling) {
  for (const char* text : {"cuda:1a:00.0", "CUDA:0000:1A:00.0", "cuda:00000000:1A:00.0"})
    EXPECT_EQ(usual_memory_choice(text), "cuda:0000:1a:00.0");
  EXPECT_EQ(usual_memory_choice("cuda:03"), "cuda:3");
  for (const char* text : {"", "gpu", "ascend", "cuda:", "cuda:-1", "host:0", "cuda:1a:00", "3"})
    EXPECT_THROW(usual_memory_choice(text), InputError) << text;
}

TEST(HostControls, ABadGpuIsNamedAndItsNicIsNot) {
  GpuFabric fabric{6};
  fabric.fail_when(
      [](Pair pair, const Attempt& one) { return one.extras->gpus && has_end(pair, 4); });
  const Summary summary = fabric.run_with_controls();
  ASSERT_THAT(briefs(summary.findings), ElementsAre("gpu 4"));
  EXPECT_THAT(summary.findings[0].gpus, ElementsAre("h0/gpu4"));
  EXPECT_EQ(summary.verdict, Verdict::fail);
  for (const DeviceHealth& row : summary.device_health) EXPECT_FALSE(is_named(row.standing));
  EXPECT_TRUE(next_tests(fabric.run, fabric.allowed).empty());
}

TEST(HostControls, AGpuThatTwoNicsShareIsOneFinding) {
  GpuFabric fabric{8, 2};
  fabric.fail_when([](Pair pair, const Attempt& one) {
    return one.extras->gpus && (has_end(pair, 2) || has_end(pair, 3));
  });
  const Summary summary = fabric.run_with_controls();
  ASSERT_THAT(briefs(summary.findings), ElementsAre("gpu 2 3"));
  EXPECT_THAT(summary.findings[0].gpus, ElementsAre("h0/gpu1"));
}

TEST(HostControls, OnePairLeavesBothOfItsGpusInDoubt) {
  GpuFabric fabric{2};
  fabric.allowed = fabric.plan().pairs;
  fabric.fail_when([](Pair, const Attempt& one) { return bool{one.extras->gpus}; });
  const Summary summary = fabric.run_with_controls();
  ASSERT_THAT(briefs(summary.findings), ElementsAre("gpu 0 1"));
  EXPECT_THAT(summary.findings[0].summary, HasSubstr("gpu h0/gpu0 or h0/gpu1"));
}

TEST(HostControls, AFaultOfAllGpusIsOneFinding) {
  GpuFabric fabric{10};
  fabric.fail_when([](Pair, const Attempt& one) { return bool{one.extras->gpus}; });
  const Summary summary = fabric.run_with_controls();
  ASSERT_THAT(briefs(summary.findings), ElementsAre("gpu 0 1 2 3 4 5 6 7 8 9"));
}

TEST(HostControls, ABadGpuAndABadPathAreToldApart) {
  for (const Pair broken : {Pair{0, 1}, Pair{0, 4}}) {
    GpuFabric fabric{6};
    fabric.fail_when(
        [](Pair pair, const Attempt& one) { return one.extras->gpus && has_end(pair, 4); });
    fabric.break_path(broken);
    EXPECT_THAT(briefs(fabric.run_with_controls().findings),
                UnorderedElementsAre("gpu 4", fmt::format("path 0 {}", broken.target)));
  }
}

TEST(HostControls, WithNoControlNeitherIsBlamed) {
  GpuFabric fabric{6};
  fabric.fail_when([](Pair pair, const Attempt&) { return has_end(pair, 4); });
  fabric.run_plan();
  const Summary summary = fabric.summary();
  ASSERT_THAT(briefs(summary.findings), ElementsAre("ambiguous 4"));
  EXPECT_THAT(briefs(summary.findings[0].candidates), ElementsAre("device 4", "gpu 4"));
  for (const DeviceHealth& row : summary.device_health) EXPECT_FALSE(is_named(row.standing));
}

TEST(HostControls, AnOutageThatEndsBeforeTheControlsIsNoGpus) {
  GpuFabric fabric{5};
  fabric.fail_when([](Pair pair, const Attempt& one) {
    return has_end(pair, 2) && one.purpose != Purpose::control;
  });
  const Summary summary = fabric.run_with_controls();
  EXPECT_FALSE(summary.findings.empty());
  EXPECT_FALSE(contains(summary.findings, FindingKind::gpu, &Finding::kind));
}

TEST(HostControls, AFaultThatStrikesAtRandomIsSeldomTakenForTheOtherKind) {
  constexpr std::uint64_t trials = 16;
  std::uint64_t wrongly_named = 0;
  std::uint64_t found = 0;
  for (std::uint64_t seed = 0; seed < 2 * trials; ++seed) {
    Random random{seed};
    const bool only_in_gpu = seed % 2 == 0;
    const std::uint64_t percent = 30 + random.below(50);
    GpuFabric fabric{5};
    fabric.fail_when([&](Pair pair, const Attempt& one) {
      return has_end(pair, 2) && (one.extras->gpus || !only_in_gpu) && random.below(100) < percent;
    });
    const Summary summary = fabric.run_with_controls();
    const bool named = contains(summary.findings, FindingKind::gpu, &Finding::kind);
    (only_in_gpu ? found : wrongly_named) += named ? 1 : 0;
    for (const DeviceHealth& row : summary.device_health)
      EXPECT_FALSE(only_in_gpu && row.standing == DeviceStanding::failing) << "seed " << seed;
  }
  EXPECT_LE(wrongly_named, 1);
  EXPECT_GE(found, trials - 1);
}

}  // namespace
}  // namespace pairqual

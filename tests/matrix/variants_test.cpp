// Faults that need a value of --vary, and faults that only seem to.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "base/json.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "tests/matrix/model_fabric.hpp"

namespace pairqual {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// One case, over the product of some MTUs and sizes.
class SweptFabric : public ModelFabric {
 public:
  SweptFabric(DeviceIndex devices, const std::vector<int>& mtus, int sizes)
      : ModelFabric{devices, {}} {
    for (const int mtu : mtus) {
      for (int size = 0; size < sizes; ++size) {
        const Variant variant{{{"mtu", std::to_string(mtu)}, {"size", std::to_string(2 << size)}}};
        plan().cases.push_back(variant.added_to("bw.put"));
        variants_[plan().cases.back()] = variant;
      }
    }
    behaviours.emplace_back([this](Pair, Attempt& attempt) {
      attempt.variant = variants_.at(attempt.case_name);
      attempt.request_bytes = value_in(attempt, "size");
    });
  }

  static std::uint64_t value_in(const Attempt& attempt, const char* name) {
    return to_number(attempt.variant.values().at(name)).value();
  }

 private:
  std::map<std::string, Variant> variants_;
};

TEST(Variant, AnyValuesComeBackFromTheJournal) {
  Random random{1};
  const auto word = [&] {
    constexpr std::string_view signs = "ab,=\\[]/ ";
    std::string text;
    while (random.below(4) != 0) text += signs[random.below(signs.size())];
    return text;
  };
  for (int turn = 0; turn < 300; ++turn) {
    const Variant::Values values{{word(), word()}, {word(), word()}};
    const Variant variant{values};
    ASSERT_EQ(variant.values(), values);
    const Attempt written{.case_name = variant.added_to("prog/Suite.Test"), .variant = variant};
    const std::string line = to_json_line(written);
    EXPECT_THAT(line, HasSubstr(R"("case":"prog/Suite.Test")"));
    const auto read = from_json_line<Attempt>(line);
    EXPECT_EQ(read.case_name, written.case_name);
    EXPECT_EQ(read.variant, variant);
  }
}

TEST(Variant, APlainNameMeansEachVariant) {
  EXPECT_TRUE(case_matches("bw.put", "bw.put[mtu=1024,size=8]"));
  EXPECT_TRUE(case_matches("bw.put[size=8]", "bw.put[size=8]"));
  EXPECT_TRUE(case_matches("prog/A.*", "prog[lib=/opt/a]/A.B"));
  EXPECT_FALSE(case_matches("bw.put[size=8]", "bw.put[size=88]"));
  EXPECT_FALSE(case_matches("test_put", "test_put[1]"));
}

TEST(VariedValues, AreNamedWhereverTheFaultIs) {
  for (std::uint64_t seed = 0; seed < 24; ++seed) {
    Random random{seed};
    SweptFabric fabric{5, {1024, 4096}, 6};
    const auto device = static_cast<DeviceIndex>(random.below(4));
    const std::uint64_t from_size = 2U << random.below(3);
    const std::vector<std::pair<std::string, std::function<bool(Pair)>>> places{
        {"setting", [](Pair) { return true; }},
        {fmt::format("target {}", device), [&](Pair pair) { return pair.target == device; }},
        {fmt::format("path {} 4", device), [&](Pair pair) {
           return pair == Pair{device, 4};
         }}};
    const auto& place = places[seed % places.size()];
    fabric.fail_when([&](Pair pair, const Attempt& attempt) {
      return place.second(pair) && SweptFabric::value_in(attempt, "mtu") == 4096 &&
             SweptFabric::value_in(attempt, "size") >= from_size;
    });
    const Summary summary = fabric.run_all();
    ASSERT_THAT(briefs(summary.findings), ElementsAre(place.first)) << "seed " << seed;
    const std::string& headline = summary.findings[0].summary;
    EXPECT_THAT(headline,
                HasSubstr(from_size == 2 ? "mtu=4096"
                                         : fmt::format("mtu=4096 and size={} to 64", from_size)));
    EXPECT_EQ(headline.find("size=") == std::string::npos, from_size == 2) << headline;
  }
}

TEST(VariedValues, AreSeldomNamedForAFaultThatStrikesAtRandom) {
  int named = 0;
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    Random random{seed};
    SweptFabric fabric{4, {1024, 4096}, static_cast<int>(1 + seed % 5)};
    const std::uint64_t percent = 10 + random.below(70);
    fabric.fail_when([&](Pair pair, const Attempt&) {
      return pair == Pair{1, 2} && random.below(100) < percent;
    });
    for (const Finding& finding : fabric.run_all().findings)
      named += finding.summary.find('=') == std::string::npos ? 0 : 1;
  }
  EXPECT_LE(named, 3);
}

TEST(VariedValues, AreNotNamedForADeviceThatDiesDuringTheSweep) {
  SweptFabric fabric{4, {1024}, 10};
  bool dead = false;
  fabric.fail_when([&](Pair pair, const Attempt& attempt) {
    dead = dead || (pair == Pair{0, 2} && SweptFabric::value_in(attempt, "size") == 64);
    return dead && pair == Pair{0, 2};
  });
  const Summary summary = fabric.run_all();
  ASSERT_THAT(briefs(summary.findings), ElementsAre("path 0 2"));
  EXPECT_THAT(summary.findings[0].summary, testing::Not(HasSubstr("size=")));
}

TEST(VariedValues, ASlowValueIsNamedButTheShapeOfACurveIsNot) {
  const auto findings_with = [](const std::function<bool(Pair, const Attempt&)>& is_slow) {
    SweptFabric fabric{5, {1024, 4096}, 6};
    fabric.behaviours.emplace_back([&](Pair pair, Attempt& attempt) {
      const auto curve =
          SweptFabric::value_in(attempt, "size") * SweptFabric::value_in(attempt, "mtu") / 1024;
      attempt.gbps = static_cast<double>(curve) / (is_slow(pair, attempt) ? 10 : 1);
    });
    return fabric.run_all().findings;
  };
  const auto has = [](const Attempt& attempt, const char* name, std::uint64_t value) {
    return SweptFabric::value_in(attempt, name) == value;
  };
  EXPECT_THAT(briefs(findings_with([](Pair, const Attempt&) { return false; })), ElementsAre());

  auto found = findings_with([&](Pair, const Attempt& one) { return has(one, "mtu", 4096); });
  ASSERT_THAT(briefs(found), ElementsAre("setting"));
  EXPECT_THAT(found[0].summary, HasSubstr("setting mtu=4096: degraded"));

  found = findings_with([&](Pair, const Attempt& one) { return has(one, "size", 16); });
  ASSERT_THAT(briefs(found), ElementsAre("setting"));
  EXPECT_THAT(found[0].summary, HasSubstr("setting size=16: degraded"));

  found = findings_with(
      [&](Pair pair, const Attempt& one) { return pair.target == 3 && has(one, "mtu", 4096); });
  ASSERT_THAT(briefs(found), ElementsAre("target 3"));
  EXPECT_THAT(found[0].summary, HasSubstr("slow only with mtu=4096, into h0/d3"));
}

}  // namespace
}  // namespace pairqual

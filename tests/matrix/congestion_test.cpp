// Plans load rounds on a model in which pairs share links, follows them up, and reads the findings.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <functional>
#include <map>

#include "base/random.hpp"
#include "matrix/findings/summarize.hpp"
#include "matrix/plan/load_rounds.hpp"
#include "matrix/records/summary.hpp"
#include "matrix/speed/load_follow_ups.hpp"

namespace pairqual {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr double port_gbps = 100;

// Hosts of two cards, four hosts to a leaf.
class LoadModel {
 public:
  explicit LoadModel(std::uint32_t leaves) : count_{leaves * 8} {}

  // Gb/s, shared by the pairs that use it: "up leaf1", "down leaf1", "spine", "cpu", "host node3",
  // "in node3/nic0". Otherwise only the ports limit.
  std::map<std::string, double> capacity;
  // Replaces a pair's figure, given how many send to its target and in all; nothing is a failure.
  std::function<std::optional<double>(Pair, double gbps, std::size_t to_target, std::size_t in_all)>
      twist = [](Pair, double gbps, std::size_t, std::size_t) { return gbps; };
  bool knows_switches = true;
  bool software = false;
  bool follows_up = true;
  std::optional<std::uint32_t> cpus_of_node3;
  StoredRun run;

  Summary summary() {
    plan();
    for (const LoadRound& round : run.record.plan.load) send(round, Purpose::planned, trials_++);
    while (follows_up) {
      const LoadFollowUps wanted = load_follow_ups(run);
      if (wanted.alone.empty() && wanted.rounds.empty()) break;
      for (const LoneCheck& lone : wanted.alone)
        send({lone.case_name, {lone.pair}}, Purpose::control, std::nullopt);
      for (const std::uint32_t index : wanted.rounds)
        send(run.record.plan.load.at(index), Purpose::retest, trials_++);
    }
    return summarize({&run, 1});
  }

  [[nodiscard]] std::size_t extra_trials() const { return trials_ - run.record.plan.load.size(); }
  [[nodiscard]] std::ptrdiff_t lone_runs() const {
    return std::ranges::count(run.attempts, true, &Attempt::alone);
  }

 private:
  static std::string leaf(DeviceIndex device) { return fmt::format("leaf{}", device / 8); }

  void plan() {
    run.record = {.id = "run", .state = RunState::complete, .inventories = {{.hosts = {{}}}}};
    run.record.inventories[0].hosts.push_back({.name = "node3", .cpus = cpus_of_node3});
    Plan& plan = run.record.plan;
    plan.pairs = PairSet{count_};
    for (DeviceIndex device = 0; device < count_; ++device) {
      const std::string name = fmt::format("node{}/nic{}", device / 2, device % 2);
      places_.push_back({name, std::to_string(device % 2), knows_switches ? leaf(device) : ""});
      plan.devices.push_back(name);
      index_[name] = device;
      run.record.inventories[0].hosts[0].devices.push_back(
          {.name = name, .software = software, .leaf_switch = places_.back().leaf_switch});
      for (DeviceIndex peer = 0; peer < count_; ++peer) plan.pairs.insert({device, peer});
    }
    const auto add = [&](const char* name, const Rounds& rounds) {
      for (const std::vector<Pair>& round : rounds) {
        plan.load.push_back({name});
        for (const Pair pair : round)
          plan.load.back().pairs.push_back(
              {plan.devices[pair.initiator], plan.devices[pair.target]});
      }
    };
    add("load.pairs", disjoint_rounds(places_, plan.pairs));
    add("load.incast", many_to_one_rounds(places_, plan.pairs));
  }

  [[nodiscard]] std::vector<std::string> links_of(Pair pair) const {
    std::vector<std::string> links{"in " + places_[pair.target].device,
                                   "host " + host_of(places_[pair.initiator]), "cpu"};
    if (leaf(pair.initiator) != leaf(pair.target))
      links.insert(links.end(),
                   {"up " + leaf(pair.initiator), "down " + leaf(pair.target), "spine"});
    return links;
  }

  // Max-min fair: the tightest link is shared out first.
  [[nodiscard]] std::vector<double> shares(const std::vector<Pair>& pairs) const {
    std::map<std::string, double> left = capacity;
    std::map<std::string, std::vector<std::size_t>> users;
    for (std::size_t index = 0; index < pairs.size(); ++index) {
      left.try_emplace(links_of(pairs[index]).front(), port_gbps);
      for (const std::string& link : links_of(pairs[index])) {
        if (left.contains(link)) users[link].push_back(index);
      }
    }
    std::vector<double> gbps(pairs.size());
    const auto share = [&](const auto& link) {
      return left.at(link.first) / static_cast<double>(link.second.size());
    };
    while (!users.empty()) {
      const auto tightest = *std::ranges::min_element(users, {}, share);
      const double each = share(tightest);
      for (const std::size_t index : tightest.second) {
        gbps[index] = each;
        for (const std::string& link : links_of(pairs[index])) {
          if (!users.contains(link)) continue;
          left[link] -= each;
          std::erase(users[link], index);
          if (users[link].empty()) users.erase(link);
        }
      }
    }
    return gbps;
  }

  void send(const LoadRound& round, Purpose purpose, std::optional<std::uint32_t> trial) {
    std::vector<Pair> pairs;
    for (const NamedPair& pair : round.pairs)
      pairs.push_back({index_.at(pair.initiator), index_.at(pair.target)});
    const std::vector<double> gbps = shares(pairs);
    for (std::size_t index = 0; index < pairs.size(); ++index) {
      Attempt attempt{.case_name = round.case_name,
                      .initiator = round.pairs[index].initiator,
                      .target = round.pairs[index].target,
                      .purpose = purpose,
                      .alone = !trial,
                      .load_round = trial};
      attempt.gbps =
          twist(pairs[index], gbps[index],
                std::ranges::count(pairs, pairs[index].target, &Pair::target), pairs.size());
      attempt.outcome = attempt.gbps ? Outcome::pass : Outcome::fail;
      run.attempts.push_back(std::move(attempt));
    }
  }

  std::uint32_t count_;
  std::vector<Placement> places_;
  std::map<std::string, DeviceIndex> index_;
  std::uint32_t trials_ = 0;
};

// Each finding's headline, up to its colon.
std::vector<std::string> headlines(const Summary& summary) {
  std::vector<std::string> found;
  for (const Finding& finding : summary.findings)
    found.push_back(finding.summary.substr(0, finding.summary.find(':')));
  return found;
}

TEST(Congestion, AHealthyFabricPassesWithItsAggregateAndOneRunAlone) {
  LoadModel model{4};
  const Summary summary = model.summary();
  EXPECT_EQ(summary.verdict, Verdict::pass);
  EXPECT_THAT(summary.findings, IsEmpty());
  EXPECT_THAT(summary.notes, IsEmpty());
  ASSERT_EQ(summary.load.size(), model.run.record.plan.load.size());
  EXPECT_EQ(summary.load[0].pairs, 16);
  EXPECT_DOUBLE_EQ(summary.load[0].aggregate_gbps, 16 * port_gbps);
  EXPECT_EQ(model.extra_trials(), 0);
  EXPECT_LE(model.lone_runs(), 2);
}

TEST(Congestion, MissingUplinksNameTheirLeafAndNoPartner) {
  for (const std::uint32_t leaves : {4, 8, 16}) {
    LoadModel model{leaves};
    model.capacity = {{"up leaf2", 400}, {"down leaf2", 400}};
    const Summary summary = model.summary();
    ASSERT_THAT(headlines(summary), ElementsAre("congestion at switch leaf2"));
    EXPECT_EQ(summary.findings[0].severity, Severity::degraded);
    EXPECT_EQ(summary.findings[0].devices.size(), 8);
    EXPECT_EQ(summary.verdict, Verdict::pass);
    EXPECT_THAT(summary.pairs, Contains(testing::Field(&PairHealth::status, Status::degraded)));
    EXPECT_LE(model.lone_runs(), 34);
    model.run.record.strict = true;
    EXPECT_EQ(summarize({&model.run, 1}).verdict, Verdict::fail);
  }
}

TEST(Congestion, SendersShortOfProcessorsAreTheEnvironment) {
  for (const std::uint32_t cpus : {1, 2}) {
    LoadModel model{4};
    model.capacity = {{"host node3", 100}};
    model.cpus_of_node3 = cpus;
    const Summary summary = model.summary();
    ASSERT_EQ(summary.findings.size(), 1);
    EXPECT_THAT(
        summary.findings[0].summary,
        HasSubstr(cpus == 1 ? "load rounds: node3 has 1 for 2 senders" : "congestion at host"));
    EXPECT_EQ(summary.findings[0].kind == FindingKind::environment, cpus == 1);
    EXPECT_EQ(summary.verdict, cpus == 1 ? Verdict::incomplete : Verdict::pass);
  }
  LoadModel fast_enough{4};
  fast_enough.cpus_of_node3 = 1;
  const Summary summary = fast_enough.summary();
  EXPECT_THAT(summary.findings, IsEmpty());
  EXPECT_EQ(summary.verdict, Verdict::pass);
}

TEST(Congestion, TwoLeavesShortOfUplinksAreBothNamed) {
  LoadModel model{16};
  model.capacity = {{"up leaf2", 400}, {"up leaf5", 400}};
  EXPECT_THAT(
      headlines(model.summary()),
      testing::UnorderedElementsAre("congestion at switch leaf2", "congestion at switch leaf5"));
}

TEST(Congestion, ASpineThatSlowsEveryoneIsOneFinding) {
  LoadModel model{8};
  model.capacity = {{"spine", 1000}};
  EXPECT_THAT(headlines(model.summary()),
              ElementsAre("congestion at switches leaf0, leaf1, leaf2, leaf3 and 4 more"));
}

TEST(Congestion, AnUnknownLeafIsOneFinding) {
  LoadModel model{8};
  model.knows_switches = false;
  model.capacity = {{"up leaf2", 400}, {"down leaf2", 400}};
  EXPECT_THAT(headlines(model.summary()), ElementsAre(HasSubstr("congestion among")));
}

TEST(Congestion, AHostThatCannotFeedBothCardsIsNamedAndNotItsSwitch) {
  LoadModel model{4};
  model.capacity = {{"host node5", 110}};
  EXPECT_THAT(headlines(model.summary()), ElementsAre("congestion at host node5"));
}

TEST(Congestion, BrokenFlowControlIsOneFindingAtItsPortOrEverywhere) {
  for (const bool everywhere : {false, true}) {
    LoadModel model{4};
    model.twist = [&](Pair pair, double gbps, std::size_t to_target, std::size_t) {
      return to_target > 1 && (everywhere || pair.target == 9) ? gbps / 5 : gbps;
    };
    EXPECT_THAT(headlines(model.summary()),
                ElementsAre(everywhere ? "congestion at switches leaf0, leaf1, leaf2, leaf3"
                                       : "congestion at the port of node4/nic1"));
  }
}

TEST(Congestion, FailuresOnlyUnderLoadFailTheRunAndBlameNoDevice) {
  for (const bool follows_up : {true, false}) {
    LoadModel model{4};
    model.follows_up = follows_up;
    model.twist = [](Pair pair, double gbps, std::size_t to_target, std::size_t) {
      return to_target > 1 && pair.target == 9 ? std::nullopt : std::optional{gbps};
    };
    const Summary summary = model.summary();
    EXPECT_EQ(summary.verdict, Verdict::fail);
    ASSERT_EQ(summary.findings.size(), 1);
    EXPECT_EQ(summary.findings[0].kind,
              follows_up ? FindingKind::congestion : FindingKind::ambiguous);
    model.run.record.plan = {};  // as a history's filter may leave it
    EXPECT_EQ(summarize({&model.run, 1}).verdict, Verdict::fail);
  }
}

TEST(Congestion, ACardThatIsBadAloneIsNoCongestion) {
  LoadModel slow{4};
  slow.capacity = {{"in node4/nic1", 20}};
  const Summary summary = slow.summary();
  EXPECT_THAT(summary.findings, IsEmpty());
  EXPECT_THAT(summary.notes, ElementsAre(AllOf(HasSubstr("no load"), HasSubstr("-> node4/nic1"))));

  LoadModel dead{4};
  dead.twist = [](Pair pair, double gbps, std::size_t, std::size_t) {
    return pair.initiator == 9 || pair.target == 9 ? std::nullopt : std::optional{gbps};
  };
  EXPECT_THAT(headlines(dead.summary()), ElementsAre("device node4/nic1"));
}

TEST(Congestion, OneSlowTrialIsClearedByTheNext) {
  LoadModel model{2};
  int calls = 0;
  model.twist = [&](Pair, double gbps, std::size_t, std::size_t) {
    return ++calls <= 8 ? gbps / 3 : gbps;
  };
  const Summary summary = model.summary();
  EXPECT_THAT(summary.findings, IsEmpty());
  EXPECT_THAT(summary.notes, IsEmpty());
  EXPECT_EQ(model.extra_trials(), 1);
}

TEST(Congestion, SoftwareDevicesThatShareTheirCpusAreNotCongested) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    LoadModel model{2};
    model.software = true;
    model.capacity = {{"cpu", 150}};
    Random random{seed};
    model.twist = [&](Pair, double gbps, std::size_t, std::size_t) {
      return gbps * (0.2 + static_cast<double>(random.below(81)) / 100);
    };
    EXPECT_THAT(model.summary().findings, IsEmpty()) << seed;
  }
}

TEST(Congestion, ALinkBetweenSoftwareDevicesIsFoundThoughTheCpusSlowAll) {
  LoadModel model{2};
  model.software = true;
  model.capacity = {{"cpu", 250}, {"spine", 100}};
  EXPECT_THAT(headlines(model.summary()), ElementsAre("congestion at switches leaf0, leaf1"));
}

TEST(Congestion, OfSeveralRunsTheNewestSpeaks) {
  LoadModel before{4};
  before.capacity = {{"up leaf2", 400}};
  before.summary();
  LoadModel after{4};
  const std::size_t rounds = after.summary().load.size();
  const Summary fixed = summarize(std::vector{before.run, after.run});
  EXPECT_THAT(fixed.findings, IsEmpty());
  EXPECT_EQ(fixed.load.size(), rounds);
  EXPECT_EQ(summarize(std::vector{after.run, before.run, before.run}).findings.size(), 1);
}

TEST(Congestion, ARoundThatDidNotRunIsNoPassEvenIfItsReverseDid) {
  LoadModel model{2};
  model.summary();
  std::erase_if(model.run.attempts, [](const Attempt& attempt) { return attempt.load_round == 1; });
  for (Attempt& attempt : model.run.attempts) attempt.directed = false;
  const Summary summary = summarize({&model.run, 1});
  EXPECT_EQ(summary.verdict, Verdict::incomplete);
  EXPECT_THAT(summary.incomplete_reasons, ElementsAre("8 planned attempts gave no result"));

  // A device's own error stands for none of them.
  Attempt check{.id = std::string{"check"}, .outcome = Outcome::error};
  check.case_name = device_check_case;
  check.initiator = check.target = model.run.attempts.front().initiator;
  model.run.attempts.push_back(check);
  EXPECT_THAT(
      summarize({&model.run, 1}).incomplete_reasons,
      ElementsAre("8 planned attempts gave no result", "1 attempt had an environment error"));
}

}  // namespace
}  // namespace pairqual

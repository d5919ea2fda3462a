#include "reports/bundle/anonymizer.hpp"

#include <gtest/gtest.h>

#include "tests/reports/sample_runs.hpp"

namespace pairqual {
namespace {

Anonymizer for_hosts() {
  return Anonymizer{healthy_run({"gpu10/mlx5_0", "gpu1/mlx5_0", "store.lab.example/mlx5_0"})};
}

TEST(Anonymizer, ReplacesHostsInAnySpelling) {
  Anonymizer anonymizer = for_hosts();
  EXPECT_EQ(anonymizer.text("gpu1/mlx5_0 gpu10 GPU1-ib0 gpu100 gpu1.log gpu1.corp.example."),
            "host1/mlx5_0 host2 host1-ib0 other1 host1.log host1.");
  EXPECT_EQ(anonymizer.text("store store.lab.example restore"), "host3 host3 rehost3");
  EXPECT_EQ(anonymizer.text("\x1b[1;31mgpu1\\ngpu10"), "\x1b[1;31mhost1\\nhost2");
}

TEST(Anonymizer, GivesAnAddressOneStandInHoweverItIsSpelt) {
  Anonymizer anonymizer = for_hosts();
  EXPECT_EQ(anonymizer.text("192.168.1.5:4791, 192.168.1.0/24, 192.168.2.5."),
            "240.0.1.1:4791, 240.0.1.0/24, 240.0.2.1.");
  EXPECT_EQ(anonymizer.text("gid:0000:0000:0000:0000:0000:ffff:c0a8:0105 ::ffff:192.168.1.5"),
            "gid:::ffff:240.0.1.1 ::ffff:240.0.1.1");
  EXPECT_EQ(anonymizer.text("0c42:a103:0012:3456 fe80::c42:a103:12:3456 0x0c42a10300123456"),
            "0000:0000:0000:0001 fe80::0000:0001 0x0000000000000001");
  EXPECT_EQ(anonymizer.text("[fd00:7::9] fd00:7::/64 0C:42:A1:12:34:56"),
            "[2001:db8:0000:0001::0000:0002] 2001:db8:0000:0001::/64 02:00:00:00:00:01");
}

TEST(Anonymizer, LeavesAloneWhatOnlyLooksLikeAnAddress) {
  const std::string text =
      "0000:3b:00.0 03:28:07 20.39.1002 std::bad_alloc 0x00007f0000001000 127.0.0.1 ::1";
  EXPECT_EQ(for_hosts().text(text), text);
}

TEST(Anonymizer, KeepsVersionsUnlessTheyHoldAKnownAddress) {
  StoredRun run = healthy_run({"gpu1/mlx5_0"});
  run.record.labels = {{"gpu1", "10.9.8.7"}};
  run.record.inventories.push_back({.hosts = {{.name = "gpu1",
                                               .versions = {{"ofed", "24.10.1.1 at 10.1.1.4"}},
                                               .devices = {{.gid = "::ffff:10.1.1.4"}}}}});
  Anonymizer{run}.rewrite(run.record);
  EXPECT_EQ(run.record.labels.at("host1"), "240.0.1.1");
  EXPECT_EQ(run.record.inventories[0].hosts[0].versions.at("ofed"), "24.10.1.1 at 240.0.2.1");
}

TEST(Anonymizer, ReachesEveryTextOfAnAttempt) {
  Attempt attempt{.id = "gpu1-7", .initiator = "gpu1/mlx5_0", .reason = "gpu1 is down"};
  attempt.extras.edit().leaked.edit()["gpu1"] = 1;
  for_hosts().rewrite(attempt);
  EXPECT_EQ(attempt.id.str(), "host1-7");
  EXPECT_EQ(attempt.initiator, "host1/mlx5_0");
  EXPECT_EQ(attempt.reason, "host1 is down");
  EXPECT_EQ(attempt.extras->leaked.begin()->first, "host1");
}

TEST(Anonymizer, DropsRawContextsAndKeepsRingEntries) {
  Evidence evidence;
  evidence.ends.target.queues = {{.device_view = {{.source = "netlink", .raw_hex = "c0a8"},
                                                  {.source = "ring", .raw_hex = "15"}}}};
  for_hosts().rewrite(evidence);
  EXPECT_EQ(evidence.ends.target.queues[0].device_view[0].raw_hex, "");
  EXPECT_EQ(evidence.ends.target.queues[0].device_view[1].raw_hex, "15");
}

}  // namespace
}  // namespace pairqual

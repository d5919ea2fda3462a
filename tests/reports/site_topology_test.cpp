// tests/data/topology/ibnetdiscover* are the output of infiniband-diags 44, run on ibsim.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <fstream>

#include "base/files.hpp"
#include "base/random.hpp"
#include "base/sorted.hpp"
#include "base/text.hpp"
#include "reports/input/topology_file.hpp"
#include "tests/reports/temporary_folder.hpp"

namespace pairqual {
namespace {

using Cards = std::vector<DeviceInventory>;

std::string topology_sample(const std::string& name) {
  return read_input_file(TEST_DATA "/topology/" + name);
}

std::vector<std::string> switches_from(const std::string& text, const Cards& cards,
                                       TableNotes* notes = nullptr) {
  const TemporaryFolder folder;
  std::ofstream{folder.path() / "site"} << text;
  const auto rows = identify_ports(read_topology(folder.path() / "site", notes), cards);
  const auto names =
      transformed(cards, [](const DeviceInventory& card) { return DeviceName::parse(card.name); });
  return texts_of(place_devices(rows, names), &Placement::leaf_switch);
}

Cards cards_on(const std::vector<std::string>& hosts) {
  return transformed(hosts,
                     [](const std::string& host) { return DeviceInventory{host + "/mlx5_0"}; });
}

std::string with_each(std::string_view text, char old, std::string_view replacement) {
  return join(split(text, old), replacement);
}

// As it is, from Windows, from a terminal, and from a web page.
std::vector<std::string> as_users_save(const std::string& text) {
  return {text, "\xEF\xBB\xBF" + with_each(text, '\n', "\r\n"),
          "[me@login ~]$ cat site\n" + with_each(text, '\t', "    ") + "[me@login ~]$ ",
          "Our fabric\n```\n" + with_each(with_each(text, ' ', "\u00A0"), '\n', " \n") + "```"};
}

TEST(SlurmTopology, GivesEachHostItsLeaves) {
  const Cards cards = cards_on({"GPU01.example.org", "gpu1", "gpu12", "gpu3", "r2n09", "r2n9",
                                "node2-ib", "login", "leaf1"});
  for (const std::string& text : as_users_save(topology_sample("topology.conf"))) {
    TableNotes notes;
    EXPECT_THAT(switches_from(text, cards, &notes),
                testing::ElementsAre("leaf1", "", "leaf1+leaf3", "leaf2", "leaf2", "", "leaf3",
                                     "leaf1", ""))
        << text;
    EXPECT_THAT(notes, testing::IsEmpty());
  }
}

TEST(SlurmTopology, ReadsBlocksAndWhatScontrolPrints) {
  for (const char* text : {
           "BlockName=a Nodes=n[12]\nBlockName=b Nodes=n1\nBlockName=spare\nBlockSizes=1,2\n",
           "SwitchName = a Nodes = \"n12 n13\"\nSwitchName=b Nodes=n3, n4, n5, n1, LinkSpeed=1",
           "SwitchName=a Nodes=n[10,\\\n  12]\nSwitchName=b Nodes=n0,\\ # more\n  n1\n",
           "SwitchName=a Level=0 LinkSpeed=1 Nodes=n12\nSwitchName=b Level=0 LinkSpeed=1 Nodes=n1\n"
           "SwitchName=top Level=1 LinkSpeed=1 Nodes=n[1,12] Switches=a,b\n",
       }) {
    EXPECT_THAT(switches_from(text, cards_on({"n12", "n1", "n2"})),
                testing::ElementsAre("a", "b", ""))
        << text;
  }
}

TEST(SlurmTopology, SaysWhatItLeftOut) {
  TableNotes notes;
  switches_from("SwitchName=a Nodes=n1 Rack=7\nSwitchName=top Switches=a,b[1-2]", {}, &notes);
  EXPECT_THAT(notes, testing::ElementsAre(testing::EndsWith("no line of their own: b1, b2"),
                                          testing::EndsWith("ignored rack")));
}

// Each host is given a leaf, and each leaf's hosts are written as ranges, with random layout.
std::string padded_range(std::size_t first, std::size_t last, std::size_t width) {
  return fmt::format("{:0{}}", first, width) +
         (last == first ? "" : fmt::format("-{:0{}}", last, width));
}

TEST(SlurmTopology, ReadsBackAnyAssignment) {
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    Random random{seed};
    const std::size_t width = 1 + random.below(3);
    std::vector<std::vector<std::string>> ranges(1 + random.below(5));
    std::vector<std::string> hosts;
    std::vector<std::string> expected;
    for (std::size_t first = random.below(10); first < 110;) {
      const std::size_t last = first + random.below(12);
      const std::size_t leaf = random.below(ranges.size() + 1);  // or none
      if (leaf < ranges.size()) {
        ranges[leaf].push_back(padded_range(first, last, width));
      }
      for (; first <= last; ++first) {
        hosts.push_back(fmt::format("gpu{:0{}}", first, width));
        expected.push_back(leaf < ranges.size() ? fmt::format("s{}", leaf) : "");
      }
    }
    std::string text = "SwitchName=other Nodes=login\n";
    for (std::size_t leaf = 0; leaf < ranges.size(); ++leaf) {
      constexpr std::array joints{",", "],gpu[", "],\\\ngpu[", ",\\\n"};
      if (ranges[leaf].empty()) continue;
      text +=
          fmt::format("{}=s{}{}Nodes=gpu[{}]{}\n", random.chance(0.5) ? "SwitchName" : "SWITCHNAME",
                      leaf, random.chance(0.5) ? "\t" : " \\\n",
                      join(ranges[leaf], joints.at(random.below(joints.size()))),
                      random.chance(0.5) ? "" : " # Nodes=gpu[1-999]");
    }
    EXPECT_EQ(switches_from(text, cards_on(hosts)), expected) << "seed " << seed << "\n" << text;
  }
}

DeviceInventory ib_card(const std::string& name, const std::string& guid, const std::string& gid) {
  return {.name = name, .guid = guid, .link_layer = "InfiniBand", .gid = gid};
}

// The first two have swapped names since the file was made, and the last was put in later.
const Cards& ibsim_cards() {
  static const Cards cards{ib_card("node01/mlx5_1", "0c42:a103:0001:0000", "fe80::c42:a103:1:1"),
                           ib_card("node01/mlx5_0", "0c42:a103:0001:0010", "fe80::c42:a103:1:11"),
                           ib_card("renamed/ibp26s0", "0c42:a103:0002:0010", "fe80::c42:a103:2:11"),
                           ib_card("node03/mlx5_0", "0c42:a103:0003:0000", "fe80::c42:a103:3:1"),
                           ib_card("node04/mlx4_0:2", "0002:c903:0004:0000", "fe80::2:c903:4:2"),
                           ib_card("node04/mlx4_0", "0002:c903:0009:0000", "fe80::2:c903:9:1")};
  return cards;
}

TEST(Ibnetdiscover, FindsPortsByGuid) {
  const std::string second = "0x1070fd0300a20000";
  const std::string third = "0x1070fd0300a30000";
  for (const char* name :
       {"ibnetdiscover.txt", "ibnetdiscover-grouped.txt", "ibnetdiscover-ports.txt"}) {
    std::vector<std::string> texts = as_users_save(topology_sample(name));
    texts.push_back("ibwarn: [31] mad_rpc: failed\n" + texts[0] + texts[0]);
    for (const std::string& text : texts) {
      EXPECT_THAT(switches_from(text, ibsim_cards()),
                  testing::ElementsAre("leaf1", second, second, third, third, ""))
          << text;
    }
  }
  EXPECT_THAT(switches_from(topology_sample("ibnetdiscover-name-map.txt"), ibsim_cards()),
              testing::ElementsAre("leaf1", "leaf2", "leaf2", "rack 7 leaf3", "rack 7 leaf3", ""));
}

TEST(Ibnetdiscover, APortThatIsDownIsFoundByItsCard) {
  EXPECT_THAT(switches_from(topology_sample("ibnetdiscover.txt"),
                            {ib_card("x/mlx4_0", "0002:c903:0004:0000", unknown_fact)}),
              testing::ElementsAre("leaf1"));
}

TEST(Ibnetdiscover, UsesADescriptionOnlyIfItNamesOnePortThatHasNoGuid) {
  const std::string text = topology_sample("ibnetdiscover.txt");
  const Cards cards = cards_on({"node01", "node02", "MT4129"});
  EXPECT_THAT(switches_from(text, cards), testing::ElementsAre("leaf1", "", ""));
  std::string twice = text;
  twice.replace(twice.find("node01 mlx5_1"), 13, "node01 mlx5_0");
  EXPECT_THAT(switches_from(twice, cards), testing::Each(""));
}

TEST(Ibnetdiscover, SwitchesOfOneNameStayApart) {
  std::string text = topology_sample("ibnetdiscover-name-map.txt");
  text.replace(text.find("rack 7 leaf3"), 12, "MF0;leaf1:CS8500/L01/U1");
  text.replace(text.find("\"leaf2\""), 7, "\"leaf1\"");
  EXPECT_THAT(switches_from(text, ibsim_cards()),
              testing::ElementsAre("leaf1-0x1070fd0300a10000", "leaf1-0x1070fd0300a20000",
                                   "leaf1-0x1070fd0300a20000", "leaf1/L01", "leaf1/L01", ""));
}

// Whatever lines or ends of lines are lost, no port moves to another switch.
TEST(Ibnetdiscover, ADamagedFileIsRefusedOrSaysLess) {
  const std::string whole = topology_sample("ibnetdiscover-name-map.txt");
  const std::vector<std::string> right = switches_from(whole, ibsim_cards());
  std::size_t refused = 0;
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    Random random{seed};
    std::vector<std::string> lines = split(whole, '\n');
    for (std::string& line : lines) {
      if (random.chance(0.04)) line.resize(random.chance(0.5) ? 0 : random.below(line.size() + 1));
    }
    try {
      const std::vector<std::string> found = switches_from(join(lines, "\n"), ibsim_cards());
      for (std::size_t card = 0; card < found.size(); ++card)
        EXPECT_THAT(found[card], testing::AnyOf("", right[card])) << "seed " << seed;
    } catch (const InputError&) {
      ++refused;
    }
  }
  EXPECT_THAT(refused, testing::AllOf(testing::Gt(30), testing::Lt(270)));
}

TEST(SiteTopology, WhatCouldBeMisreadIsRefused) {
  const std::string fabric = topology_sample("ibnetdiscover.txt");
  for (const auto& entry : std::vector<std::pair<std::string, std::string>>{
           {"SwitchName=a Nodes=n[9-1]", "site:1: 'n.9-1.' is not a name with low-to-high"},
           {"SwitchName=a Nodes=n[1-4", "site:1: .* low-to-high"},
           {"SwitchName=a Nodes=n[1-999999999]", "too many names"},
           {"SwitchName=a Nodes=n1,\nn2", "site:2: 'n2' is not NAME=VALUE"},
           {"SwitchName=a Nodes=n1 n2", "site:1: 'n2' is not NAME=VALUE"},
           {"SwitchName=a Node=n1", "site:1: the switch 'a' has no Nodes"},
           {"BlockName=a\nNodes=n1", "site:2: Nodes needs SwitchName"},
           {"SwitchName=a \\\n Nodes=n1\nSwitchName=a Nodes=n2", "site:3: 'a' is on line 1 too"},
           {"SwitchName=a Nodes=n1 Switches=b", "not both"},
           {"SwitchName=a Switches=b", "no switch or block has Nodes"},
           {"Include more.conf\nSwitchName=a Nodes=n1", "site:1: .*scontrol show topology"},
           {"---\n- topology: main\n  tree:\n", "site:2: .*scontrol show topology"},
           {topology_sample("ibnetdiscover-list.txt"), "no card that is cabled to a switch"},
           {fabric.substr(0, fabric.find("node04")), "site:12: .* is cut off"},
       }) {
    EXPECT_THAT([&] { switches_from(entry.first, {}); },
                testing::ThrowsMessage<InputError>(testing::ContainsRegex(entry.second)))
        << entry.first;
  }
}

}  // namespace
}  // namespace pairqual

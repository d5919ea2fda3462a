// No part of an address or a host's name is left, however tools spell it.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cctype>

#include "base/random.hpp"
#include "base/text.hpp"
#include "reports/bundle/anonymizer.hpp"
#include "tests/reports/sample_runs.hpp"

namespace pairqual {
namespace {

using AddressBytes = std::vector<unsigned>;

std::string spelt(const AddressBytes& bytes, std::string_view form, std::string_view separator,
                  std::size_t group = 1) {
  std::string text;
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    if (at > 0 && at % group == 0) text += separator;
    text += fmt::format(fmt::runtime(form), bytes[at]);
  }
  return text;
}

AddressBytes operator+(AddressBytes left, const AddressBytes& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

// What tools print on a host whose name and addresses come from `secrets`.
std::vector<std::string> lines_about_a_host(Random& secrets, const std::string& host) {
  const auto bytes = [&](std::size_t count) {
    AddressBytes some(count);
    for (unsigned& byte : some) byte = 128 + static_cast<unsigned>(secrets.below(96));
    return some;
  };
  const AddressBytes ip = bytes(4);
  const AddressBytes vendor = bytes(3);
  const AddressBytes serial = bytes(3);
  const AddressBytes mac = vendor + serial;
  const AddressBytes guid = vendor + AddressBytes{3, 0} + serial;
  const AddressBytes eui = AddressBytes{vendor[0] ^ 2U, vendor[1], vendor[2], 255, 254} + serial;
  const AddressBytes local = AddressBytes{254, 128} + AddressBytes(6);
  const AddressBytes mapped = AddressBytes(10) + AddressBytes{255, 255} + ip;
  const auto hex = [](const AddressBytes& some) { return spelt(some, "{:02x}", ""); };
  const auto swapped = [&](const AddressBytes& gid) {
    const auto half = [&](std::ptrdiff_t from) {
      return to_number(hex({gid.rbegin() + from, gid.rbegin() + from + 8}), 16).value_or(0);
    };
    return fmt::format("GID 3 ({:X}/{:X})", half(8), half(0));
  };
  std::string upper = host;
  std::ranges::transform(upper, upper.begin(), [](unsigned char c) { return std::toupper(c); });
  return {" GID: " + spelt(mapped, "{:02}", ":"),
          " GID: " + spelt(local + eui, "{:02}", ":"),
          " GID: " + spelt(bytes(16), "{:02}", ":"),
          "gid " + spelt(mapped, "{:02x}", ":"),
          "GID[  0]: " + spelt(local + guid, "{:02x}", ":", 2),
          "dgid=0x" + hex(bytes(16)),
          hex(mapped),
          swapped(AddressBytes(10) + AddressBytes{255, 255} + bytes(4)),
          swapped(local + bytes(8)),
          swapped(bytes(16)),
          "MACs:   " + hex(bytes(6)) + "   " + hex(bytes(6)),
          fmt::format(R"("guids": ["0x{}", "0x{}"])", hex(bytes(8)), hex(bytes(8))),
          "guid2=" + hex(bytes(8)),
          host.substr(0, host.size() - 2) + "[01-16,20]",
          "gid:" + spelt(bytes(16), "{:02x}", ":", 2),
          "GID:" + spelt(mapped, "{:02}", ":"),
          "mac:" + spelt(bytes(6), "{:02x}", ":"),
          "ib0:fe80::" + spelt(eui, "{:02x}", ":", 2),
          "link/infiniband " + spelt(bytes(4) + local + guid, "{:02x}", ":"),
          "inet6 fe80::" + spelt(eui, "{:02x}", ":", 2) + "%ib0",
          "peer" + spelt(bytes(16), "{:02x}", ":", 2),
          "enx" + hex(bytes(6)),
          "wlx" + hex(mac) + "v1",
          "rocex" + hex(bytes(8)),
          "vf-" + hex(serial),
          "dump 00" + hex(mac) + "0800",
          "MAC" + spelt(mac, "{:02X}", ":"),
          spelt(bytes(6), "{:02X}", "-"),
          spelt(bytes(6), "{:02x}", ".", 2),
          spelt(bytes(6), "{:02x}", "-", 2),
          "Port GUID: 0x" + hex(bytes(8)),
          "\"S-" + hex(bytes(8)) + "\"",
          spelt(guid, "{:02x}", ":"),
          "0x" + hex(guid),
          "addr" + spelt(ip, "{}", ".") + ":4791",
          "ip-" + spelt(bytes(4), "{}", "-") + ".ec2.internal",
          "pod_" + spelt(ip, "{}", "_"),
          "tcp " + hex({ip[3], ip[2], ip[1], ip[0]}) + ":12B7",
          host + "ib0 bmc" + upper + " x" + host + "y",
          fmt::format("{0}-ib0.{0}site.example", host)};
}

// If the result is the same for any secrets, it holds nothing of them.
TEST(Anonymizer, GivesTheSameTextWhateverTheNamesAndAddressesWere) {
  const auto anonymous = [](std::uint64_t layout_seed, std::uint64_t secret_seed) {
    Random layout{layout_seed};
    Random secrets{secret_seed};
    const std::string host =
        fmt::format("{}{}", secrets.chance(0.5) ? "gpu" : "zeus-r", 10 + secrets.below(80));
    std::vector<std::string> lines = lines_about_a_host(secrets, host);
    std::string text;
    for (; !lines.empty(); lines.pop_back()) {
      std::swap(lines[layout.below(lines.size())], lines.back());
      constexpr auto around =
          names("\n", " ", ", ", "\x1b[0m\n\x1b[31m", "\"\n\"", ") (", "=", "/");
      text += fmt::format("{}{}", lines.back(), around.at(layout.below(around.size())));
    }
    Anonymizer anonymizer{healthy_run({host + "/mlx5_0"})};
    anonymizer.text(text);
    return anonymizer.text(text);
  };
  for (std::uint64_t seed = 0; seed < 60; ++seed)
    ASSERT_EQ(anonymous(seed, 1000 + seed), anonymous(seed, 2000 + seed)) << seed;
}

TEST(Anonymizer, KnowsPerftestsGidForTheAddressThatItIs) {
  Anonymizer anonymizer{healthy_run({"ip-10-4-5-6/mlx5_0"})};
  EXPECT_EQ(anonymizer.text("00:00:00:00:00:00:00:00:00:00:255:255:10:04:05:06 10.4.5.6 0a040506"),
            "::ffff:240.0.1.1 240.0.1.1 f0000101");
}

TEST(Anonymizer, FindsWhatARanksLabelSplits) {
  const std::string line = " GID: 00:00:00:00:00:00:00:00:00:00:255:255:10:77:88:99 on zeus7\n";
  for (std::size_t cut = 1; cut < line.size(); ++cut) {
    const std::string text = Anonymizer{healthy_run({"zeus7/0"})}.text(
        fmt::format("[1,0]<stdout>:{}[1,1]<stdout>:other\n[1,0]<stdout>:{}", line.substr(0, cut),
                    line.substr(cut)));
    EXPECT_THAT(text, testing::AllOf(testing::HasSubstr("::ffff:240.0.1.1"),
                                     testing::HasSubstr("host1"), testing::HasSubstr(":other\n")));
  }
  EXPECT_EQ(Anonymizer{healthy_run({"zeus7/0"})}.text("[0] 10.77.[0] 88.99 buffer[0] is gpu[1-2]"),
            "[0] 240.0.1.1[0]  buffer[0] is gpu[1-2]");
}

TEST(Anonymizer, ReplacesAListOfHostsWhole) {
  EXPECT_EQ(Anonymizer{healthy_run({"rack1-gpu01/0", "n7/0"})}.text(
                "rack[1-2]-gpu[01-04] RACK2-gpu{1..4}.lab.example n[1,7]/0 bin[1-2] rack[3]"),
            "hostlist1 hostlist2 hostlist3/0 bin[1-2] rack[3]");
}

TEST(Anonymizer, KeepsWhatAVendorNeeds) {
  const std::string text =
      "2026-10-11-12-30 put-1-2-4-8 v5.8.1.0 mlx5_0 vmalloc 0xa1b2 Face::add 1 2 4 8 16 32 64 128 "
      "550e8400-e29b-41d4-a716-446655440000 sha256:9f86d081884c7d65 ff:ff:ff:ff:ff:ff 0000:3b:00.0";
  EXPECT_EQ(Anonymizer{healthy_run({"vm/0", "a1/0", "x5/0"})}.text(text), text);
}

TEST(Anonymizer, FindsShortNamesAndOtherSpellings) {
  Anonymizer anonymizer{healthy_run({"n01/0", "rack-a.lab.example/0", "vm/0"})};
  EXPECT_EQ(anonymizer.text("ibn01 RACK_A_PORT login.lab.example vm-ib vm7 n01.stdout.log"),
            "ibhost1 host2_PORT login.domain1 host3-ib other1 host1.stdout.log");
}

}  // namespace
}  // namespace pairqual

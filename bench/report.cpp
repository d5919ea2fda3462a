// The input and the baseline of the `report` rows.
//
//   bench_report write SHAPE ATTEMPTS FOLDER    makes up runs of about so many attempts
//   bench_report parse FOLDER                   parses each line of their journals into a JSON tree
#include <fmt/format.h>

#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>

#include "base/errors.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "reports/store/run_directory.hpp"

namespace pairqual {
namespace {

namespace fs = std::filesystem;

enum class Shape : std::uint8_t {
  wide,      // one attempt on each pair; one target and one path fail
  healthy,   // the same with no fault
  skipped,   // as wide, but the pairs across rails are skipped
  noisy,     // as wide, and one attempt in a hundred fails anywhere
  slow,      // as wide, with every pair far under its link's rate
  failing,   // every pair fails
  retested,  // a wide run, and then a small one in which all passes
  deep,      // 8 devices and 4 cases, repeated; one path fails now and then
  history,   // the same, in many small runs
  hourly,    // runs of 336 attempts with whole records, a few faults, reboots and figures
};
constexpr auto names_of(Shape) {
  return names("wide", "healthy", "skipped", "noisy", "slow", "failing", "retested", "deep",
               "history", "hourly");
}

constexpr DeviceIndex devices_per_host = 8;
constexpr std::uint32_t repetitions_of_a_nightly_run = 5;

RunRecord record_of(std::uint32_t number, DeviceIndex devices, std::vector<std::string> cases,
                    std::uint32_t repetitions) {
  RunRecord record{
      .id = fmt::format("20261101-000000-{:06x}", number),
      .command = {"pairqual", "run"},
      .state = RunState::complete,
      .started = *parse_time("2026-11-01T00:00:00Z") + std::chrono::hours{number},
      .tested = "made-up results",
      .synthetic = true,
      .plan = {.pairs = PairSet{devices}, .cases = std::move(cases), .repeat = repetitions}};
  std::vector<HostInventory>& hosts = record.inventories.emplace_back().hosts.edit();
  for (DeviceIndex device = 0; device < devices; ++device) {
    if (device % devices_per_host == 0) hosts.push_back({fmt::format("node{}", hosts.size())});
    const std::string name =
        fmt::format("{}/mlx5_{}", hosts.back().name, device % devices_per_host);
    hosts.back().devices.push_back({.name = name, .rate_gbps = 400});
    record.plan.devices.push_back(name);
    for (DeviceIndex target = 0; target < devices; ++target) {
      if (target != device) record.plan.pairs.insert({device, target});
    }
  }
  return record;
}

// As large as that of a real host with ConnectX-7 cards. It boots every 400 runs.
void add_real_facts(RunRecord& record, std::uint32_t number) {
  record.ended = *record.started + std::chrono::seconds{5};
  record.reason_codes = true;
  for (int setting = 0; setting < 20; ++setting)
    record.settings[fmt::format("setting-{}", setting)] = "automatic";
  for (const std::string& name : record.plan.cases)
    record.workloads.push_back(case_workload(name, {}));
  record.inventories[0].time = record.started;
  HostInventory& host = record.inventories[0].hosts[0];
  host.kernel = fmt::format("6.8.0-{}-generic", 40 + number / 1200);
  host.boot_id = fmt::format("c2c055b4-f7f3-4941-9a89-{:012x}", number / 400);
  host.os = "Ubuntu 24.04.1 LTS";
  host.versions = {{"mpi", "Open MPI v4.1.7"}, {"pairqual", "0.1.0"}, {"rdma_core", "54.0"}};
  for (int package = 0; package < 24; ++package)
    host.packages[fmt::format("ibverbs-package-{}", package)] = "2410mlnx54-1.2410068";
  for (std::uint32_t card = 0; card < host.devices.size(); ++card) {
    DeviceInventory& device = host.devices[card];
    device.firmware = "28.39.1002";
    device.board = "MT_0000000838";
    device.guid = fmt::format("a088:c203:00d0:{:04x}", card);
    device.pci_address = fmt::format("0000:{:02x}:00.0", 0x18 + 0x10 * card);
    device.pci_id = "15b3:1021";
    device.driver = "mlx5_ib";
    device.driver_version = "24.10-1.1.4";
    device.parent_driver = "mlx5_core";
    device.provider = "libmlx5-rdmav34.so";
    device.link_layer = "Ethernet";
    device.port_state = "ACTIVE";
    device.pcie = PcieLink{32, 16, 32, 16};
    device.near_cpus = "0-55,112-167";
    device.netdev = fmt::format("enp{}s0np0", card);
    device.gid = fmt::format("::ffff:192.0.2.{}", card + 1);
    device.gid_type = "RoCE v2";
    device.subnet = "192.0.2.0/24";
    device.networks = {{3, device.gid_type, device.subnet, device.netdev}};
    for (std::uint32_t index = 0; index < 2; ++index)
      device.rejected_gids.push_back({index, "fe80::a288:c2ff:fed0:1", "it is link-local"});
  }
}

bool fails(Shape shape, Pair pair, Random& random) {
  if (shape == Shape::healthy) return false;
  if (shape == Shape::failing || (shape == Shape::noisy && random.chance(0.01))) return true;
  if (shape == Shape::deep || shape == Shape::history) {
    return pair == Pair{5, 6} && random.chance(0.3);
  }
  if (shape == Shape::hourly) return pair == Pair{5, 6} && random.chance(0.5);
  return pair.target == 2 || pair == Pair{5, 13};
}

void decide(Attempt& attempt, Shape shape, Pair pair, Random& random) {
  static const Interned unreachable{
      "the two devices are on different rails, and a sample of such pairs did not connect; test "
      "the pairs that can with --pairs rail, or add routes between the rails' subnets"};
  static const Interned stalled{"1 request posted, 0 completed in 2.0 s"};
  if (shape == Shape::skipped &&
      pair.initiator % devices_per_host != pair.target % devices_per_host) {
    attempt.reason = unreachable;
  } else if (fails(shape, pair, random)) {
    attempt.outcome = Outcome::fail;
    attempt.seconds = Seconds{2};
    attempt.fault = FaultKind::stall;
    attempt.reason = stalled;
  } else {
    attempt.outcome = Outcome::pass;
    attempt.seconds = Seconds{1e-6 * static_cast<double>(5000 + random.below(5000))};
    attempt.bytes_verified = attempt.bytes;
    attempt.request_bytes = attempt.bytes;
    attempt.retransmissions = 0;
    if (attempt.case_name.starts_with("bw.")) {
      attempt.gbps =
          (shape == Shape::slow ? 100 : 380) + static_cast<double>(random.below(10'000)) / 1000;
    }
  }
}

void write_run(const fs::path& folder, RunRecord record, Shape shape, Random& random) {
  const RunWriter writer = RunWriter::create(folder / record.id);
  const Plan& plan = record.plan;
  // In no order, as pairs that run at once end.
  std::vector<Pair> pairs = plan.pairs.list();
  for (std::size_t left = pairs.size(); left > 1; --left) {
    std::swap(pairs[left - 1], pairs[random.below(left)]);
  }
  std::int64_t count = 0;
  JournalCounts counts;
  for (std::uint32_t repetition = 0; repetition < plan.repeat; ++repetition) {
    for (const Pair pair : pairs) {
      for (const std::string& name : plan.cases) {
        ++count;
        Attempt attempt{.id = fmt::format("{}-0-{:06}", record.id, count),
                        .time = *record.started + std::chrono::microseconds{137 * count},
                        .case_name = name,
                        .workload = record.digest_of(name),
                        .op = name.find("get") == std::string::npos ? "put" : "get",
                        .bytes = name.ends_with("1k") ? 1_KiB : 1_MiB,
                        .initiator = plan.devices[pair.initiator],
                        .target = plan.devices[pair.target],
                        .repetition = repetition,
                        .synthetic = true};
        decide(attempt, shape, pair, random);
        writer.append(attempt);
        counts.add(attempt);
      }
    }
  }
  if (record.ended) {
    record.journal = counts;
    // Of these, a report reads only the verdict.
    const char* const verdict = counts.failed > 0 ? "fail" : "pass";
    std::ofstream{writer.path() / summary_file} << fmt::format(R"({{"verdict": "{}"}})", verdict);
    std::ofstream{writer.path() / junit_file}
        << fmt::format(R"(<property name="verdict" value="{}"/>)", verdict);
    std::ofstream{writer.path() / page_file} << verdict;
  }
  writer.write_record(record);
}

// The last one starts at 2026-11-01T00:00Z. A path fails in 3 of every 250 runs, and in the last 3.
void write_hourly_runs(std::uint32_t runs, const fs::path& folder, Random& random) {
  for (std::uint32_t run = 0; run < runs; ++run) {
    RunRecord record =
        record_of(run, 8, {"put.1k", "get.1k", "put.64k", "get.64k", "bw.put", "bw.get"}, 1);
    *record.started -= std::chrono::hours{runs - 1};
    add_real_facts(record, run);
    write_run(folder, std::move(record),
              (runs - 1 - run) % 250 < 3 ? Shape::hourly : Shape::healthy, random);
  }
}

void write_runs(Shape shape, std::uint64_t attempts, const fs::path& folder) {
  Random random{1};
  if (shape == Shape::hourly)
    return write_hourly_runs(static_cast<std::uint32_t>(attempts / 336), folder, random);
  if (shape != Shape::deep && shape != Shape::history) {
    const auto devices = static_cast<DeviceIndex>(std::ceil(std::sqrt(attempts)));
    write_run(folder, record_of(0, devices, {"bw.put"}, 1), shape, random);
    if (shape == Shape::retested)
      write_run(folder, record_of(1, 16, {"bw.put"}, 10), Shape::healthy, random);
    return;
  }
  const std::vector<std::string> cases{"put.1k", "get.1k", "bw.put", "bw.get"};
  const auto repetitions = static_cast<std::uint32_t>(attempts / (56 * cases.size()));
  const std::uint32_t runs = shape == Shape::deep ? 1 : repetitions / repetitions_of_a_nightly_run;
  for (std::uint32_t run = 0; run < runs; ++run) {
    write_run(folder, record_of(run, 8, cases, repetitions / runs), shape, random);
  }
}

// Prints how many lines there were.
void parse_journals(const fs::path& folder) {
  std::uint64_t lines = 0;
  for (const fs::directory_entry& run : fs::directory_iterator{folder}) {
    std::ifstream journal{run.path() / "attempts.jsonl"};
    for (std::string line; std::getline(journal, line);) {
      lines += nlohmann::json::parse(line).is_object() ? 1 : 0;
    }
  }
  fmt::print("{}\n", lines);
}

}  // namespace
}  // namespace pairqual

int main(int count, char** arguments) {
  using namespace pairqual;
  const std::vector<std::string> words{arguments + 1, arguments + count};
  if (words.size() == 2 && words[0] == "parse") {
    parse_journals(words[1]);
  } else if (words.size() == 4 && words[0] == "write" && to_number(words[2])) {
    write_runs(parse_enum<Shape>("shape", words[1]), *to_number(words[2]), words[3]);
  } else {
    fmt::print(stderr, "usage: bench_report write SHAPE ATTEMPTS FOLDER | parse FOLDER\n");
    return 2;
  }
  return 0;
}

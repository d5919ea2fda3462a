#include <algorithm>
#include <fstream>
#include <unordered_map>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "matrix/providers/providers.hpp"
#include "reports/store/run_directory.hpp"

namespace pairqual {

namespace {

// These are the sentences of release aae87a9. They must not follow today's wording.
std::optional<ReasonCode> code_in_words(const Attempt& attempt) {
  const std::string& reason = attempt.reason.str();
  if (attempt.outcome == Outcome::skip) {
    if (reason.starts_with("cause known: ")) return ReasonCode::known_cause;
    if (reason == "still running when the time limit came") return ReasonCode::time_limit;
  } else if (attempt.fault == FaultKind::connect &&
             reason.find("the port is ") != std::string::npos) {
    return ReasonCode::port_down;
  }
  return std::nullopt;
}

// That release did not store the test filter of the environment. But GoogleTest prints it.
std::string filter_in_output(const StoredRun& run) {
  if (lower_case(join(run.record.command, " ")).find("gtest_filter") != std::string::npos)
    return {};
  const auto ran = std::ranges::find_if(run.attempts, [&](const Attempt& attempt) {
    return attempt.has_result() && attempt.case_name == run.record.plan.cases[0];
  });
  if (ran == run.attempts.end() || ran->id.str().find('/') != std::string::npos) return {};
  const std::filesystem::path log = run.path + "/commands/" + ran->id.str() + "/output.log";
  if (std::error_code error; !std::filesystem::is_regular_file(log, error)) return {};
  std::string start(64_KiB, '\n');
  std::ifstream{log}.read(start.data(), std::ssize(start));
  constexpr std::string_view note = "Note: Google Test filter = ";
  const std::size_t at = start.find(note);
  if (at == std::string::npos) return {};
  start.erase(0, at + note.size());
  return start.substr(0, start.find_first_of("\r\n\x1b"));
}

void derive_planned_workloads(StoredRun& run) {
  RunRecord& record = run.record;
  std::vector<std::string> cases = record.plan.cases;
  for (const LoadRound& round : record.plan.load) add_once(cases, round.case_name);
  Workload::Texts flags = record.settings;
  // The settings have these rounded.
  for (const char* flag : {"--bw-size", "--bw-time"}) {
    const auto given = std::ranges::find(record.command, flag);
    if (record.command.end() - given > 1) flags[flag + 2] = given[1];
  }
  if (!record.made_by("exec")) {
    for (const std::string& name : cases) record.workloads.push_back(case_workload(name, flags));
    return;
  }
  if (record.plan.cases.empty()) return;
  Workload::Texts environment;
  if (!record.inventories.empty()) {
    for (const HostInventory& host : record.inventories.front().hosts)
      environment.insert(host.environment.begin(), host.environment.end());
  }
  environment["GTEST_FILTER"] = filter_in_output(run);
  record.workloads = {command_workload(cases[0], flags, record.command, environment)};
}

void derive_workloads(StoredRun& run) {
  RunRecord& record = run.record;
  if (record.workloads.empty()) derive_planned_workloads(run);
  std::unordered_map<Interned, Interned> by_case{{device_check_case, {}}};
  const auto digest_of = [&](Interned name) -> Interned {
    if (record.is_imported()) return named_digest(name);
    // That of a command is also that of each test in its output.
    if (record.made_by("exec") && !record.workloads.empty()) return record.workloads[0].digest;
    const Interned planned = record.digest_of(name);
    return planned.empty() ? case_workload(name, record.settings).digest : planned;
  };
  for (Attempt& attempt : run.attempts) {
    if (!attempt.workload.empty()) continue;
    const auto [known, is_new] = by_case.try_emplace(attempt.case_name);
    if (is_new) known->second = digest_of(attempt.case_name);
    attempt.workload = known->second;
  }
}

// That release recorded the module of a card's PCI function, which is its Ethernet driver.
void name_rdma_drivers(Inventory& inventory) {
  for (HostInventory& host : inventory.hosts) {
    for (DeviceInventory& device : host.devices) {
      const Provider& provider = provider_known_as(device.driver);
      if (device.parent_driver.empty() && contains(provider.parent_drivers, device.driver))
        device.parent_driver = std::exchange(device.driver, provider.driver);
    }
  }
}

}  // namespace

void translate_old_run(StoredRun& run) {
  if (run.record.made_by("run")) std::ranges::for_each(run.record.inventories, name_rdma_drivers);
  derive_workloads(run);
  if (run.record.reason_codes) return;
  for (Attempt& attempt : run.attempts) {
    if (!attempt.reason_code) attempt.reason_code = code_in_words(attempt);
  }
}

}  // namespace pairqual

// What a watcher tells its health server. Times are lengths that count from the moment of telling,
// so that a clock that is set changes nothing.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "base/fields.hpp"
#include "base/units.hpp"

namespace pairqual {

// The files in a watcher's own folder that the server shows. Each is replaced in one step.
inline constexpr const char* served_summary = "summary.json";
inline constexpr const char* served_page = "report.html";
inline constexpr const char* served_metrics = "metrics.prom";

// The answer of /readyz, for all hosts or for one.
struct HostReadiness {
  std::string problem;  // empty if the verdict is a pass
  Seconds fresh_for{};  // after this, a pass is too old
  std::string stale;    // the reason from then on

  void fields(auto& field) { BY_NAME(field, problem, fresh_for, stale); }
};

struct DeviceAge {
  std::string host;
  std::optional<Seconds> age;  // of its last pass or failure; absent if it has none

  void fields(auto& field) { BY_NAME(field, host, age); }
};

struct Board {
  HostReadiness all{.problem = "no round has ended yet"};
  std::map<std::string, HostReadiness> hosts;
  std::map<std::string, DeviceAge> devices;  // by full name, as in the other metrics
  bool synthetic = false;
  bool has_files = false;    // the files above are of this moment, and are to be read again
  std::uint64_t rounds = 0;  // since the watcher started
  Seconds last_round{};      // how long it took

  void fields(auto& field) {
    BY_NAME(field, all, hosts, devices, synthetic, has_files, rounds, last_round);
  }
};

}  // namespace pairqual

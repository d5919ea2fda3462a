// Which directed pairs a run tests.
#pragma once

#include <span>

#include "matrix/records/pair_set.hpp"
#include "matrix/topology/device_name.hpp"

namespace pairqual {

// --pairs. Modes narrow each other, but loopback adds to them.
struct PairModes {
  bool between_devices = true;  // false for `loopback` alone
  bool intra_host = false;
  bool inter_host = false;
  bool rail = false;
  bool loopback = false;
  std::optional<std::uint32_t> sample;
  std::string file;

  // Throws InputError.
  static PairModes parse(std::string_view text);
};

struct PairRequest {
  PairModes modes;
  std::string file_content;           // lines of INITIATOR TARGET
  bool file_may_name_others = false;  // as a list for all hosts does, in a job with a few cards
  std::string from;                   // device lists; empty: any
  std::string to;
  bool both_ways = false;   // --pair
  std::string groups;       // device lists, separated by semicolons
  bool undirected = false;  // each pair of devices is planned once
  std::uint64_t seed = 0;
  std::vector<std::string> rails;    // by device; where it gives none, the name is used as the rail
  std::vector<Pair> without_access;  // sorted. They are not applicable, as across fabrics
};

struct PairPlan {
  PairSet planned;
  PairSet allowed;                 // where controls may go too; it includes `planned`
  std::size_t not_applicable = 0;  // pairs left out because their ends are on different fabrics
  std::vector<DeviceIndex> without_peer;
  std::vector<std::size_t> lines_left_out;  // of the file: they name a device that is not chosen
};

// Each word of a fabric's name narrows it: "Ethernet" may meet "Ethernet 192.0.2.0/24", and an
// empty name may meet any.
bool may_meet(std::string_view fabric, std::string_view other);

// `fabrics` names what each device is plugged into. The request's lists may
// also name those of `others`, which take no part. Throws InputError.
PairPlan plan_pairs(const PairRequest& request, std::span<const DeviceName> devices,
                    std::span<const std::string> fabrics, std::span<const DeviceName> others = {});

}  // namespace pairqual

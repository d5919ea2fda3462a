// Where cases come from: the built-in ones, the command line, and users' files.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "cases/case.hpp"

namespace pairqual {

// The shape of bw.*, load.* and stream.verified. The defaults keep 16 MiB in flight over two queue
// pairs, which is what a 400 Gb/s link carries in 0.3 ms: far more than a round trip.
struct BandwidthShape {
  std::uint64_t request_bytes = 64_KiB;
  std::uint32_t queues = 2;
  std::uint32_t depth = 128;
  Seconds time{0.5};
};

// That of lat.*, which ends after a number of requests.
inline constexpr BandwidthShape latency_shape{.request_bytes = 8, .queues = 1, .depth = 1};

// One of those or of lat.* in another shape. Throws InputError if it does not fit a worker.
Case reshaped(const Case& workload, const BandwidthShape& shape);

// A case of that shape with the same requests in flight, on up to that many queue pairs.
Case spread_over(Case workload, std::uint32_t queues);

// Cheapest first. Throws InputError if the shape does not fit a worker.
std::vector<Case> catalogue(const BandwidthShape& bandwidth = {});

// The cases of a level.
std::vector<Case> cases_of_level(std::vector<Case> all, Level level);
// The cases that any of the patterns match. Throws InputError for one that matches none.
std::vector<Case> cases_named(std::vector<Case> all, std::span<const std::string> patterns);

// One verified transfer, as typed on the command line.
struct OneOff {
  Action action = Action::put;
  std::uint64_t bytes = 64_KiB;
  std::optional<std::uint64_t> chunk;  // by default it is spread over all queues and their depth
  std::uint32_t queues = 1;
  std::uint32_t depth = 1;
};
// Its name leaves out what is `varied`: op, size, qps, depth or chunk.
Case one_off(const OneOff& request, std::span<const std::string> varied = {});

// The operations that --op and case files may name. Throws InputError.
Action parse_operation(std::string_view name);

// A random mix of operations, sizes, offsets and queues. The same seed gives the same case.
inline constexpr std::string_view soak_case_name = "soak";
Case soak(std::uint64_t seed);

// Users' own cases, from JSON. docs/cases.md describes the format.
// Throws InputError, naming the field at fault. Every transfer in them is verified.
std::vector<Case> parse_case_file(std::string_view text);

}  // namespace pairqual

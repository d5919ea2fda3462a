// Prints the microseconds that rank 0 spends on an attempt's messages, MPI itself apart: it encodes
// two assignments and decodes two reports. The figure is the mean over the cases named.
//
//   bench_messages CASE...
#include <fmt/format.h>

#include <chrono>

#include "cases/catalogue.hpp"
#include "harness/protocol/rank_messages.hpp"

int main(int count, char** arguments) {
  using namespace pairqual;
  constexpr std::uint64_t rounds = 2000;
  const std::vector<Case> cases =
      cases_named(catalogue(), std::vector<std::string>{arguments + 1, arguments + count});
  const std::string report = encode(RankMessage{FromWorker{1, EndReport{.serial = 1}}});
  const auto begun = std::chrono::steady_clock::now();
  for (std::uint64_t serial = 1; serial <= rounds; ++serial) {
    for (const Case& workload : cases) {
      for (const End end : both_ends) {
        encode(RankMessage{
            ToWorker{1, Assignment{.serial = serial, .end = end, .workload = workload}}});
        decode_rank_message(report);
      }
    }
  }
  const std::chrono::duration<double, std::micro> taken = std::chrono::steady_clock::now() - begun;
  fmt::print("{}\n", taken.count() / static_cast<double>(rounds * cases.size()));
}

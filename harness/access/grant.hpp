// The cards that a device queue has given this job.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>
#include "base/fields.hpp"

namespace pairqual {

using Card = std::uint32_t;
// Gives an environment variable's value, if it is set.
std::optional<std::string> process_variable(const char* name);
std::map<std::string, std::string> process_environment();

struct Grant {
  std::vector<Card> cards;    // physical numbers, which health belongs to
  std::vector<Card> logical;  // what a program in the job calls each; usually the same
  std::string as_given;       // TASK_DEVICE
  std::string problem;        // why it cannot be read; it then grants nothing

  void fields(auto& field) { BY_NAME(field, cards, logical, as_given, problem); }
};

// Nothing outside a queue. TASK_DEVICE holds physical numbers or, where ASCEND_RT_VISIBLE_DEVICES
// holds those, positions in that list.
std::optional<Grant> read_grant();

// Whether the last two words are --device and this job's grant, as a queue appends them.
bool ends_with_the_grant(std::span<const std::string> words);

// The ids of the job in each queue or CI system that it runs under, as labels for the run.
std::map<std::string, std::string> job_labels();

// --device-map: how card numbers become verbs devices. A card is not a NIC, so nothing is assumed.
class DeviceMap {
 public:
  // "suffix", or "5=mlx5_2,6=mlx5_3". A card may be listed once for each of its NICs.
  // Throws InputError.
  static DeviceMap parse(std::string_view text);

  // The list with its card numbers replaced. A card that the map lacks throws InputError, or is
  // left out if `lenient`.
  [[nodiscard]] std::string translate(std::string_view list, bool lenient = false) const;

 private:
  std::multimap<Card, std::string> devices_;  // empty: by suffix
};

// A list's terms, with each range of numbers written out: "a/1-3,x" gives a/1, a/2, a/3 and x.
std::vector<std::string> expand_ranges(std::string_view list);

}  // namespace pairqual

#include "harness/cli/pair_flags.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "matrix/topology/name_patterns.hpp"

namespace pairqual {

void declare_chosen_pair_flags(Flags& flags, FaultSelection& selection) {
  flags.text("--from", "A", "The initiator: host/device, device, or the number at its end",
             selection.from);
  flags.text("--to", "B", "The target, in the same forms", selection.to);
  flags.value("--pair,--devices", "A,B", "Both directions of one pair",
              [&](const std::string& text) {
                if (!selection.from.empty() || !selection.to.empty())
                  throw InputError("give either --pair or --from and --to");
                std::tie(selection.from, selection.to) = parse_pair(text);
                selection.both_ways = true;
              });
}

std::pair<std::string, std::string> parse_pair(const std::string& text) {
  const std::vector<std::string> ends = texts_of(split_list(text), trim);
  if (ends.size() != 2 || ends[0].empty() || ends[1].empty())
    throw InputError(fmt::format("'{}' is not two devices, such as mlx5_0,mlx5_1 or 5,6", text));
  return {ends[0], ends[1]};
}

}  // namespace pairqual

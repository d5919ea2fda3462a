#include <algorithm>

#include "base/random.hpp"
#include "cases/builder.hpp"
#include "cases/catalogue.hpp"

namespace pairqual {
namespace {

std::uint32_t from_one_to(Random& random, std::uint32_t maximum) {
  return static_cast<std::uint32_t>(1 + random.below(maximum));
}

// Every magnitude up to 1 MiB is as likely as any other.
std::uint64_t any_size(Random& random) {
  return 1 + random.below(std::uint64_t{1} << random.below(21));
}

Transfer any_transfer(Random& random, DomainIndex domain, std::uint32_t queues) {
  Transfer what{.bytes = any_size(random), .domain = domain};
  what.posting.chunk = std::max(any_size(random), what.bytes / 256);
  what.posting.queues = from_one_to(random, queues);
  what.posting.first_queue = from_one_to(random, queues - what.posting.queues + 1) - 1;
  what.source_lead = random.below(4096);
  what.destination_lead = random.below(4096);
  return what;
}

}  // namespace

Case soak(std::uint64_t seed) {
  Random random{seed};
  CaseBuilder c{std::string{soak_case_name}, Level::by_name,
                "A new random mix of operations, sizes, offsets and queues in every repetition"};
  std::vector<std::uint32_t> queues(from_one_to(random, 3));
  for (std::uint32_t& count : queues) {
    count = from_one_to(random, 4);
    c.open({.queues = count, .depth = from_one_to(random, 64)});
  }
  // Only operations that every RC device has, so that a seed means the same on any pair.
  constexpr std::array actions{Action::put, Action::put, Action::get, Action::get, Action::send};
  std::vector<StepIndex> earlier;
  for (std::uint32_t left = 4 + from_one_to(random, 12); left > 0; --left) {
    const auto domain = static_cast<DomainIndex>(random.below(queues.size()));
    const Action action = actions[random.below(actions.size())];
    Transfer what = any_transfer(random, domain, queues[domain]);
    if (!earlier.empty() && random.chance(0.5)) {
      what.after = {earlier[random.below(earlier.size())]};
    }
    earlier.push_back(c.transfer(action, what));
    c.verify(earlier.back());
    if (action == Action::put && random.chance(0.3)) c.verify(c.read_back(earlier.back()));
  }
  return c.build();
}

}  // namespace pairqual

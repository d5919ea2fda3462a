// The plain passes of a large run, in 24 bytes each. Nothing of them is lost.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "base/name_positions.hpp"
#include "matrix/records/attempt.hpp"
#include "matrix/records/pair_set.hpp"

namespace pairqual {

struct RunRecord;
struct StoredRun;

// A plain pass is planned and directed, measured nothing, and met no trouble. Most of them differ
// only in their id, time, duration and devices. The rest of one is its shape, which is kept once.
// Passes are numbered in the order of the journal.
class FoldedPasses {
 public:
  // This one takes none.
  FoldedPasses() = default;
  // Nor does that of a run with load rounds, variants or a program's results, whose analysis reads
  // every attempt.
  explicit FoldedPasses(const RunRecord& record);

  // Gives whether it took the attempt, which no other of the run may share its id with. `position`
  // is the number of attempts before it that are not folded.
  bool add(const Attempt& attempt, std::size_t position);

  [[nodiscard]] bool empty() const { return passes_.empty(); }
  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(passes_.size()); }
  // They have no time and no devices.
  [[nodiscard]] const std::vector<Attempt>& shapes() const { return shapes_; }

  [[nodiscard]] std::uint32_t shape_of(std::uint32_t pass) const { return passes_[pass].shape; }
  // As the plan numbers its devices.
  [[nodiscard]] Pair pair_of(std::uint32_t pass) const {
    return {passes_[pass].initiator, passes_[pass].target};
  }
  [[nodiscard]] Timestamp time_of(std::uint32_t pass) const {
    return earliest_ + Timestamp::duration{passes_[pass].time};
  }
  [[nodiscard]] std::size_t position_of(std::uint32_t pass) const;

  [[nodiscard]] Attempt attempt(std::uint32_t pass) const;
  // Makes the pass of its shape, or of another pass with that shape.
  void fill(std::uint32_t pass, Attempt& attempt) const;

 private:
  struct Pass {
    std::uint64_t time : 48;  // since `earliest_`
    std::uint64_t shape : 16;
    Seconds seconds;
    std::uint32_t id_digits;
    std::uint16_t initiator;
    std::uint16_t target;
  };
  // Passes with no other attempt between them.
  struct Stretch {
    std::uint32_t first = 0;
    std::size_t position = 0;
  };

  [[nodiscard]] std::optional<std::uint16_t> find_or_add_shape(Attempt attempt);

  std::vector<Interned> devices_;
  NamePositions device_indexes_;
  std::map<std::uint32_t, std::vector<std::uint16_t>> shapes_by_case_;  // by its name's number
  std::vector<Attempt> shapes_;
  Timestamp earliest_;  // that a pass can have
  std::vector<Pass> passes_;
  std::vector<Stretch> stretches_;
};

// Fewer take too little memory to be worth folding.
inline constexpr std::size_t attempts_of_a_large_run = 8192;

// Moves the plain passes of a run that has none folded yet. After this, `folded` takes more. A run
// in which two attempts share an id stays as it is, since only whole attempts are told from copies.
void fold_passes(StoredRun& run);
void unfold_passes(StoredRun& run);
bool has_distinct_ids(const StoredRun& run);

// All of them, in the order of the journal. One that is folded lasts only for its call.
void for_each_attempt(const StoredRun& run, const std::function<void(const Attempt&)>& visit);

}  // namespace pairqual

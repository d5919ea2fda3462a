// The pairs of one sweep, in the order in which they are best tried. If the sweep is screened, a
// few neighbours on each rail go first and then a few on each host: they are the likeliest to pass,
// so they show at little cost which devices can vouch for others.
#pragma once

#include "matrix/plan/pair_scheduler.hpp"
#include "matrix/plan/screen.hpp"

namespace pairqual {

class PairFeed {
 public:
  // Gives every pair. `order` is PairScheduler's.
  explicit PairFeed(const PairSet& pairs, std::span<const Pair> order = {});
  // Gives those that a screen admits. `places` must outlive this.
  PairFeed(const PairSet& pairs, std::span<const Pair> order, std::span<const Placement> places,
           bool undirected);

  // As PairScheduler's.
  std::optional<Pair> take();
  void give_back(Pair pair);
  // The parts of give_back(), for a pair that goes on while others use its devices.
  void set_free(DeviceIndex device) { scheduler_.set_free(device); }
  void end(Pair pair);
  void withdraw(DeviceIndex device);
  [[nodiscard]] std::size_t waiting() const { return scheduler_.waiting(); }

  // Call it when none can be taken and only slow pairs, or none, are under way. Gives whether there
  // were more to let in.
  bool let_in_more();
  // Call it when that gives false, none is waiting, and the screen awaits no result. Gives whether
  // any held pair may now run.
  bool reconsider();

  // Null if the sweep is not screened.
  [[nodiscard]] Screen* screen() { return screen_ ? &*screen_ : nullptr; }
  // Once reconsider() has given false, these are all ruled out.
  [[nodiscard]] const PairSet& held() const { return held_; }

 private:
  PairScheduler scheduler_;
  std::vector<PairSet> probes_;  // on rails, then on hosts
  std::optional<Screen> screen_;
  PairSet outside_;  // not yet let in
  std::size_t next_probes_ = 0;
  PairSet held_;
};

// With few peers, trying every pair costs little more than establishing a cause, and says more.
bool is_worth_screening(const PairSet& plan);

}  // namespace pairqual

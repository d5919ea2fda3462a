// Chooses the attempts on which rival accounts disagree, and those that a thin account needs.
#pragma once

#include <functional>
#include <vector>

#include "matrix/causes/causes.hpp"

namespace pairqual::diagnosis {

struct Control {
  Pair pair;
  const Result* like = nullptr;  // its case is that of this result
  bool rival_fails_it = false;   // else the rival expects a pass
};

class ControlChooser {
 public:
  using Allowed = std::function<bool(Pair)>;

  // The repeats for one question take no more than `time`, so slow attempts get few. With no time,
  // only what has never been tried is asked for.
  ControlChooser(const Diagnosis& diagnosis, Allowed allowed, Seconds time = {});

  // One that is listed twice is to be run twice.
  [[nodiscard]] std::vector<Control> all_controls() const;
  // Those that tell the two apart best. If there are none, loopback on each end.
  [[nodiscard]] std::vector<Control> against(const Cause& cause, const Rival& rival) const;

 private:
  static Link link_of(Pair pair, const Result& like) {
    return like.link.undirected ? Link{unordered(pair), true} : Link{pair};
  }

  // The controls of each.
  [[nodiscard]] std::vector<std::vector<Control>> questions_about(const Cause& cause) const;
  [[nodiscard]] std::vector<Control> other_direction(const Cause& cause, Way way) const;
  [[nodiscard]] std::vector<Control> other_case(const Result& first) const;
  [[nodiscard]] std::vector<Control> case_again(const Cause& cause) const;
  [[nodiscard]] std::vector<Control> thinly_tested_devices(const Cause& cause) const;
  [[nodiscard]] std::vector<Control> between_peers(const Cause& cause) const;
  [[nodiscard]] std::vector<Control> among_the_blamed() const;
  [[nodiscard]] std::vector<Control> failures_again(std::span<const Result* const> bad,
                                                    std::size_t times) const;

  [[nodiscard]] std::vector<DeviceIndex> devices_to_try(const Cause& cause,
                                                        const Rival& rival) const;
  [[nodiscard]] std::vector<const Result*> cases_to_try(const Cause& cause) const;
  [[nodiscard]] std::vector<Pair> pairs_tried(const Cause& cause, DeviceIndex device) const;
  [[nodiscard]] Pair allowed_way(Pair pair) const { return allowed_(pair) ? pair : reversed(pair); }
  [[nodiscard]] double risk_now(const Spells& spells, double chance, Pair pair,
                                const Result& like) const;
  // How many more times it may be run.
  [[nodiscard]] std::size_t room_for(Pair pair, const Result& like) const;
  [[nodiscard]] std::size_t times_affordable(const Result& like) const;

  const Diagnosis& diagnosis_;
  const Outcomes& outcomes_;
  Allowed allowed_;
  Seconds time_;
  std::vector<bool> absent_;                   // by device
  std::map<Workout, const Result*> examples_;  // a good result of each
  mutable std::vector<ComponentIndex> through_;
  mutable UnfoldedLink room_;
};

}  // namespace pairqual::diagnosis

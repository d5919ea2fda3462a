#include "matrix/plan/reachability.hpp"

#include <numeric>
#include <utility>

namespace pairqual {

Reachability::Reachability(std::size_t devices, bool undirected)
    : undirected_{undirected}, member_(2 * devices), size_(2 * devices, 1) {
  std::iota(member_.begin(), member_.end(), Group{0});
  parent_ = member_;
}

std::size_t Reachability::role_of(DeviceIndex device, End role) const {
  return 2 * std::size_t{device} + (role == End::target && !undirected_ ? 1 : 0);
}

Reachability::Group Reachability::root_of(Group member) const {
  while (parent_[member] != member) member = parent_[member] = parent_[parent_[member]];
  return member;
}

Reachability::Group Reachability::group_of(DeviceIndex device, End role) const {
  return root_of(member_[role_of(device, role)]);
}

PerEnd<Reachability::Group> Reachability::groups_of(Pair pair) const {
  return {group_of(pair.initiator, End::initiator), group_of(pair.target, End::target)};
}

Reachability::Between Reachability::key_of(Group initiator, Group target) const {
  return undirected_ && target < initiator ? Between{target, initiator}
                                           : Between{initiator, target};
}

Reachability::Failures Reachability::failures_of(Group group) const {
  recount_if_stale();
  const auto found = of_group_.find(group);
  return found == of_group_.end() ? Failures{} : found->second;
}

std::uint32_t Reachability::failures_between(PerEnd<Group> groups) const {
  recount_if_stale();
  const auto found = between_.find(key_of(groups.initiator, groups.target));
  return found == between_.end() ? 0 : found->second;
}

void Reachability::add_pass(Pair pair) {
  auto [larger, smaller] = groups_of(pair);
  if (larger == smaller) return;
  if (size_[larger] < size_[smaller]) std::swap(larger, smaller);
  parent_[smaller] = larger;
  size_[larger] += size_[smaller];
  stale_ = true;
}

void Reachability::add_failure(Pair pair) {
  const PerEnd<Group> groups = groups_of(pair);
  if (groups.initiator == groups.target) return;
  failures_.push_back(key_of(groups.initiator, groups.target));
  if (!stale_) count(failures_.back());
}

void Reachability::forget(DeviceIndex device) {
  for (const End role : both_ends) {
    member_[role_of(device, role)] = parent_.emplace_back(static_cast<Group>(parent_.size()));
    size_.push_back(1);
  }
}

void Reachability::count(Between failure) const {
  const bool first = ++between_[failure] == 1;
  for (const auto& [own, other] : {failure, Between{failure.second, failure.first}}) {
    Failures& failures = of_group_[own];
    ++failures.all;
    if (proven(other)) ++failures.with_proven;
    if (size_[other] >= (undirected_ ? 8 : 16)) ++failures.with_large;
    if (proven(other) && first) ++failures.proven_groups;
  }
}

void Reachability::recount_if_stale() const {
  if (!std::exchange(stale_, false)) return;
  between_.clear();
  of_group_.clear();
  for (Between& failure : failures_)
    failure = key_of(root_of(failure.first), root_of(failure.second));
  std::erase_if(failures_, [](Between failure) { return failure.first == failure.second; });
  for (const Between& failure : failures_) count(failure);
}

}  // namespace pairqual

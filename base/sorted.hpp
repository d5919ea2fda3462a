// Small helpers for lists, and for sorted vectors that are used as sets.
#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <vector>

namespace pairqual {

template <class Range, class Value, class Projection = std::identity>
bool contains(const Range& range, const Value& value, Projection projection = {}) {
  return std::ranges::find(range, value, projection) != std::ranges::end(range);
}

// What `function` gives for each element, in order. It may be a pointer to a member.
template <class Range, class Function>
auto transformed(Range&& range, Function function) {
  std::vector<std::decay_t<decltype(std::invoke(function, *std::ranges::begin(range)))>> results;
  results.reserve(std::ranges::size(range));
  for (auto&& element : range) results.push_back(std::invoke(function, element));
  return results;
}

template <class T>
void sort_unique(std::vector<T>& values) {
  std::sort(values.begin(), values.end());
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

// The values with this key, among values that are sorted by it.
template <class T, class Key>
std::span<const T> with_key(const std::vector<T>& values, Key T::*member, const Key& key) {
  return {std::ranges::lower_bound(values, key, {}, member),
          std::ranges::upper_bound(values, key, {}, member)};
}

template <class T>
void add_to_sorted(std::vector<T>& values, const std::vector<T>& more) {
  values.insert(values.end(), more.begin(), more.end());
  sort_unique(values);
}

}  // namespace pairqual

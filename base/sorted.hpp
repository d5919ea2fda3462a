// Sorted vectors used as sets.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

namespace pairqual {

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

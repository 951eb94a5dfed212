#pragma once

// Stands in for Thrust's sort: on the policy's stream, in its allocator's memory.

#include <algorithm>
#include <utility>

#include "tests/emulator/shim/shim.hpp"

namespace thrust {

template <class Key, class Value>
struct SortEntry {
  Key key;
  std::ptrdiff_t place;
  Value value;
};

template <class Key, class Value>
void sort_entries(Key* keys, Value* values, std::ptrdiff_t count, SortEntry<Key, Value>* entries) {
  for (std::ptrdiff_t k = 0; k < count; ++k) entries[k] = {keys[k], k, values[k]};
  std::sort(entries, entries + count, [](const auto& a, const auto& b) { return std::pair(a.key, a.place) < std::pair(b.key, b.place); });
  for (std::ptrdiff_t k = 0; k < count; ++k) {
    keys[k] = entries[k].key;
    values[k] = entries[k].value;
  }
}

template <class Policy, class Key, class Value>
void stable_sort_by_key(const Policy& policy, Key* first, Key* last, Value* values) {
  using Entry = SortEntry<Key, Value>;
  auto* entries = reinterpret_cast<Entry*>(policy.allocator.allocate((last - first) * sizeof(Entry)));
  infogeo::cuda::launch("sort", sort_entries<Key, Value>, {1, 1, 0, policy.stream}, first, values, last - first, entries);
}

}  // namespace thrust

#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/core/view.hpp"

namespace infogeo {

/// Numbers words from 0 as they are first met. Importing spends its time here, so a word of up to eight bytes
/// is found in one cache line.
class WordTable {
 public:
  Index size() const { return std::ssize(starts_) - 1; }
  std::string_view operator[](Index id) const {
    return {text_.data() + starts_[id], starts_[id + 1] - starts_[id]};
  }

  /// -1 if it is not there.
  std::int32_t find(std::string_view word) const { return slots_[place_of(word, hash_of(word))].id; }

  /// Starts to fetch the word's slot, and returns its hash.
  std::uint64_t expect(std::string_view word) const {
    const std::uint64_t hash = hash_of(word);
    __builtin_prefetch(&slots_[hash & (slots_.size() - 1)]);
    return hash;
  }

  std::int32_t intern(std::string_view word) { return intern(word, hash_of(word)); }
  std::int32_t intern(std::string_view word, std::uint64_t hash) {
    const std::int32_t known = slots_[place_of(word, hash)].id;
    return known >= 0 ? known : add(word);
  }

 private:
  [[gnu::noinline]] std::int32_t add(std::string_view word) {
    const auto id = static_cast<std::int32_t>(size());
    text_ += word;
    starts_.push_back(text_.size());
    const bool is_full = 2 * size() > std::ssize(slots_);
    if (is_full) slots_.assign(2 * slots_.size(), {});
    for (std::int32_t k = is_full ? 0 : id; k <= id; ++k)
      slots_[place_of((*this)[k], hash_of((*this)[k]))] = {head_of((*this)[k]),
                                                           static_cast<std::uint32_t>((*this)[k].size()), k};
    return id;
  }
  struct Slot {
    std::uint64_t head = 0;
    std::uint32_t length = 0;
    std::int32_t id = -1;
  };

  template <class T>
  static std::uint64_t load(const char* bytes) {
    T value;
    std::memcpy(&value, bytes, sizeof value);
    return value;
  }

  /// With the length, this tells short words apart.
  static std::uint64_t head_of(std::string_view word) {
    const char* first = word.data();
    const std::size_t n = word.size();
    if (n >= 4) return load<std::uint32_t>(first) | load<std::uint32_t>(first + (n > 8 ? 8 : n) - 4) << 32U;
    if (n == 0) return 0;
    return load<std::uint8_t>(first) | load<std::uint8_t>(first + n / 2) << 8U |
           load<std::uint8_t>(first + n - 1) << 16U;
  }

  static std::uint64_t mix(std::uint64_t bits) {
    const auto product = static_cast<__uint128_t>(bits) * 0x9e3779b97f4a7c15U;
    return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64U);
  }

  [[gnu::always_inline]] static std::uint64_t hash_of(std::string_view word) {
    const std::size_t n = word.size();
    std::uint64_t hash = mix(head_of(word) + n);
    for (std::size_t at = 8; at < n; at += 8)
      hash = mix(hash ^ load<std::uint64_t>(word.data() + (at + 8 < n ? at : n - 8)));
    return hash;
  }

  std::size_t place_of(std::string_view word, std::uint64_t hash) const {
    const std::uint64_t head = head_of(word);
    const std::size_t n = word.size();
    for (;; ++hash) {
      const std::size_t place = hash & (slots_.size() - 1);
      const Slot& slot = slots_[place];
      if (slot.id < 0 || (slot.head == head && slot.length == n && (n <= 8 || (*this)[slot.id] == word)))
        return place;
    }
  }

  std::string text_;
  std::vector<std::size_t> starts_{0};
  std::vector<Slot> slots_ = std::vector<Slot>(256);
};

}  // namespace infogeo

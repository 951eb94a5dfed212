#pragma once

#include <algorithm>
#include <vector>

#include "kernels/core/view.hpp"

namespace infogeo::topics {

/// Keeps the items with the highest `score`, the best first. Of equals, the one offered first stays ahead.
template <class Item>
class BestFew {
 public:
  explicit BestFew(Index limit) : limit_(limit) {}

  void offer(const Item& item) {
    if (std::ssize(items_) == limit_) {
      if (item.score <= items_.back().score) return;
      items_.pop_back();
    }
    items_.insert(std::ranges::upper_bound(items_, item.score, std::greater(), &Item::score), item);
  }

  const std::vector<Item>& items() const { return items_; }

 private:
  Index limit_;
  std::vector<Item> items_;
};

}  // namespace infogeo::topics

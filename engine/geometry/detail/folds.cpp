#include "engine/geometry/detail/folds.hpp"

#include <algorithm>
#include <numeric>

#include "kernels/core/random.hpp"

namespace infogeo::geometry {

std::vector<std::int32_t> folds_by_group(const Labels& groups, Index folds) {
  if (folds == std::ssize(groups.names)) return groups.codes;
  std::vector<Index> sizes(groups.names.size());
  for (const std::int32_t group : groups.codes) ++sizes[group];
  std::vector<std::int32_t> order(sizes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::int32_t group) { return sizes[group]; });

  std::vector<Index> loads(folds);
  std::vector<std::int32_t> fold_of_group(sizes.size());
  for (const std::int32_t group : order) {
    const auto lightest = std::ranges::min_element(loads);
    *lightest += sizes[group];
    fold_of_group[group] = static_cast<std::int32_t>(lightest - loads.begin());
  }
  std::vector<std::int32_t> fold_of = groups.codes;
  for (std::int32_t& fold : fold_of) fold = fold_of_group[fold];
  return fold_of;
}

std::vector<std::int32_t> stratified_folds(const Labels& classes, Index folds, Index seed) {
  std::vector<Index> order(classes.codes.size());
  std::iota(order.begin(), order.end(), 0);
  shuffle(order, Random(seed, RandomUse::folds, 0));
  std::ranges::stable_sort(order, {}, [&](Index item) { return classes.codes[item]; });
  std::vector<std::int32_t> fold_of(order.size());
  for (Index dealt = 0; const Index item : order) fold_of[item] = static_cast<std::int32_t>(dealt++ % folds);
  return fold_of;
}

}  // namespace infogeo::geometry

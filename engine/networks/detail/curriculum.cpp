#include "engine/networks/detail/curriculum.hpp"

#include <algorithm>

#include "engine/networks/detail/examples.hpp"

namespace infogeo::networks {

Curriculum::Curriculum(Index examples, Index held_out, Index batch, Index seed,
                       std::span<const std::int32_t> groups)
    : seed_(seed), training_(all_rows(examples)) {
  shuffle(training_, Random(seed, RandomUse::validation_split, 0));
  auto cut = training_.end() - held_out;
  if (!groups.empty() && held_out > 0) {
    std::vector<std::int32_t> turns = all_rows(std::ranges::max(groups) + 1);
    shuffle(turns, Random(seed, RandomUse::validation_split, 1));
    const auto turn_of = [&](std::int32_t row) { return turns[groups[row]]; };
    std::ranges::stable_sort(training_, {}, turn_of);
    const auto [first, last] = std::ranges::equal_range(training_, turn_of(*cut), {}, turn_of);
    cut = first == training_.begin() || (last != training_.end() && last - cut < cut - first) ? last : first;
  }
  validation_.assign(cut, training_.end());
  training_.erase(cut, training_.end());
  steps_per_epoch_ = ceil_div(std::ssize(training_), batch);
}

std::span<const std::int32_t> Curriculum::batch(Index step) {
  if (const Index epoch = step / steps_per_epoch_; std::exchange(ordered_epoch_, epoch) != epoch) {
    order_ = training_;
    shuffle(order_, Random(seed_, RandomUse::example_order, epoch));
  }
  const Range places = Range{0, std::ssize(order_)}.piece(step % steps_per_epoch_, steps_per_epoch_);
  return std::span(order_).subspan(places.first, places.size());
}

Index Curriculum::examples_before(Index step) const {
  const Range all{0, std::ssize(training_)};
  return step / steps_per_epoch_ * all.size() + all.piece(step % steps_per_epoch_, steps_per_epoch_).first;
}

void Curriculum::extend_to(Index epochs) {
  if (segment_ends_.empty() || epochs > segment_ends_.back()) segment_ends_.push_back(epochs);
}

Range Curriculum::segment(Index step) const {
  const auto end = std::ranges::upper_bound(segment_ends_, step / steps_per_epoch_);
  return {end == segment_ends_.begin() ? 0 : *(end - 1) * steps_per_epoch_, *end * steps_per_epoch_};
}

double Curriculum::cosine(Index step) const {
  const Range steps = segment(step);
  return (1 + std::cos(M_PI * static_cast<double>(step - steps.first) / static_cast<double>(steps.size()))) /
         2;
}

}  // namespace infogeo::networks

#include "engine/networks/examples.hpp"

#include <algorithm>
#include <numeric>

namespace infogeo::networks {

Examples::Examples(Index count, const Architecture& architecture, Runtime& runtime)
    : runtime_(runtime),
      count_(count),
      mine_(Range{0, count}.piece(runtime.ranks().rank(), runtime.ranks().size())),
      input_width_(architecture.inputs(0)),
      target_width_(architecture.target_width()),
      inputs_(runtime.device(), mine_.size() * input_width_),
      targets_(runtime.device(), mine_.size() * target_width_),
      taken_inputs_(runtime.device()),
      taken_targets_(runtime.device()),
      upload_(runtime.device()) {}

void Examples::load(const ExampleSource& source, const Encoding& encoding) {
  Device& device = runtime_.device();
  runtime_.ranks().on_each([&] {
    if (device.is_host()) return source.read(mine_, encoding, inputs().data, targets().data);
    const Index at_once = std::min(ceil_div(1 << 22, input_width_ + target_width_), mine_.size());
    std::vector<float> some_inputs(at_once * input_width_);
    std::vector<float> some_targets(at_once * target_width_);
    for (Index row = 0; row < mine_.size(); row += at_once) {
      const Index count = std::min(at_once, mine_.size() - row);
      source.read({mine_.first + row, mine_.first + row + count}, encoding, some_inputs.data(),
                  some_targets.data());
      device.write(inputs()[row], some_inputs.data(), count * input_width_ * sizeof(float));
      device.write(targets()[row], some_targets.data(), count * target_width_ * sizeof(float));
    }
  });
}

Batch Examples::take(std::span<const std::int32_t> chosen) {
  taken_.clear();
  places_.clear();
  for (std::int32_t place = 0; place < std::ssize(chosen); ++place) {
    if (!mine_.contains(chosen[place])) continue;
    taken_.push_back(static_cast<std::int32_t>(chosen[place] - mine_.first));
    places_.push_back(place);
  }
  const Index count = std::ssize(taken_);
  const std::int32_t* rows = count > 0 ? upload_.send(taken_).data : nullptr;
  const auto gather = [&](Block<const float> all, Buffer<float>& buffer) {
    const Block<float> out{buffer.resize(count * all.columns).data, count, all.columns};
    runtime_.device().networks<float>().for_each_cell(cells::Gather<float>{{out}, all, rows});
    return out;
  };
  return {gather(inputs(), taken_inputs_),
          gather(targets(), taken_targets_),
          std::ssize(chosen),
          mine_.first,
          rows,
          taken_,
          places_};
}

void Examples::for_each_batch(std::span<const std::int32_t> chosen,
                              const std::function<void(const Batch&)>& work) {
  const std::size_t at_once = runtime_.device().is_host() ? 1024 : 8192;
  for (std::size_t first = 0; first < chosen.size(); first += at_once)
    work(take(chosen.subspan(first, std::min(at_once, chosen.size() - first))));
}

std::vector<std::int32_t> all_rows(Index count) {
  std::vector<std::int32_t> rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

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

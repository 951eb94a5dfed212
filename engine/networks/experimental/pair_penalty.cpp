// The supervised pair penalty. With T an example's slopes along its tangents, and two examples' tangents
// aligned, D = |T - T'|^2 costs D within a class and max(0, 1 - D) across classes. Neighbours in the shuffled
// batch make the pairs. They may lie on two ranks, so the small part is done on every host.

#include <algorithm>
#include <numeric>

#include "engine/maths/decompositions.hpp"
#include "engine/networks/experimental/methods.hpp"

namespace infogeo::networks {
namespace {

class PairPenalty final : public Penalty {
 public:
  explicit PairPenalty(const PenaltyContext& context)
      : context_(context), runtime_(context.learner.runtime()), probes_(context) {
    context.state.keep("tangents_in_use", used_);
  }

  void note_stall() override { used_ = std::min(used_ + 1, static_cast<float>(context_.tangents.count())); }

  void add_gradient(Index step, const Batch& batch, const float* weights, float* gradient) override {
    const Index pairs = batch.size / 2;
    if (pairs == 0) return;
    const Index examples = batch.inputs.rows;
    const auto used = static_cast<Index>(used_);
    std::vector<float> picks(used * examples * used);
    for (Index row = 0; row < used * examples; ++row) picks[row * used + row / examples] = 1;

    const Index width = batch.inputs.columns - 1;
    const Index outputs = context_.learner.architecture().widths.back();
    const auto bases = of_all_ranks(
        batch, examples > 0 ? probes_.aim(batch, picks, used) : Block<const float>(), used, width);
    const Block<float> mine = examples > 0 ? probes_.measure(batch, weights, 1) : Block<float>();
    std::vector<float> slopes = of_all_ranks(batch, mine, used, outputs);
    std::vector<float> labels = of_all_ranks(batch, batch.targets, 1, 1);
    if (context_.settings.pairs == Pairing::shuffled)
      shuffle(labels, Random(runtime_.seed(), RandomUse::penalty_pairs, step));

    for (Index first = 0; first < 2 * pairs; first += 2)
      differentiate({&bases[first * used * width], 2 * used, width},
                    {&slopes[first * used * outputs], 2 * used, outputs}, labels[first] == labels[first + 1]);
    std::fill(slopes.begin() + 2 * pairs * used * outputs, slopes.end(), 0);  // one that has no partner
    if (examples == 0) return;
    std::vector<float> derivatives;
    for (Index k = 0; k < used; ++k) {
      for (const Index place : batch.places)
        std::copy_n(&slopes[(place * used + k) * outputs], outputs, std::back_inserter(derivatives));
    }
    runtime_.device().write(mine.data, derivatives.data(), derivatives.size() * sizeof(float));
    probes_.add_gradient(static_cast<float>(*context_.settings.weight / static_cast<double>(pairs)),
                         gradient);
  }

 private:
  /// From a block of probes to (place in the batch, probe, column).
  std::vector<float> of_all_ranks(const Batch& batch, Block<const float> mine, Index probes,
                                  Index width) const {
    std::vector<float> values(mine.size());
    if (mine.size() > 0) runtime_.device().read(values.data(), mine.data, values.size() * sizeof(float));
    std::vector<float> all(batch.size * probes * width);
    const Index examples = batch.inputs.rows;
    for (Index row = 0; row < mine.rows; ++row)
      std::copy_n(&values[row * width], width,
                  &all[(batch.places[row % examples] * probes + row / examples) * width]);
    runtime_.ranks().sum(all);
    return all;
  }

  /// Turns a pair's slopes, one example's above the other's, into the penalty's derivatives by them.
  static void differentiate(Block<const float> bases, Block<float> slopes, bool same_class) {
    const Index used = bases.rows / 2;
    Matrix products(used, used);
    for (Index i = 0; i < used; ++i) {
      for (Index j = 0; j < used; ++j)
        products(i, j) = std::inner_product(bases[i], bases[i + 1], bases[used + j], 0.0);
    }
    const Matrix rotation = singular_system(products).polar();
    const Block<float> gap = slopes.some_rows(0, used);
    const Block<float> other = slopes.some_rows(used, used);
    const auto subtract_rotated = [&](Block<float> from, Block<const float> what, const Matrix& by) {
      for (Index i = 0; i < used; ++i) {
        for (Index j = 0; j < used; ++j) {
          const auto entry = static_cast<float>(by(i, j));
          for (Index c = 0; c < from.columns; ++c) from[i][c] -= entry * what[j][c];
        }
      }
    };
    subtract_rotated(gap, other, rotation);
    const float apart = std::inner_product(gap.data, other.data, gap.data, 0.0) < 1 ? -2 : 0;
    std::for_each(gap.data, other.data, [factor = same_class ? 2 : apart](float& value) { value *= factor; });
    std::fill_n(other.data, other.size(), 0);
    subtract_rotated(other, gap, rotation.transpose());
  }

  PenaltyContext context_;
  Runtime& runtime_;
  Probes probes_;
  float used_ = 1;
};

}  // namespace

std::unique_ptr<Penalty> make_pair_penalty(const PenaltyContext& context) {
  return std::make_unique<PairPenalty>(context);
}

}  // namespace infogeo::networks

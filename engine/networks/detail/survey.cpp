#include "engine/networks/detail/survey.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "kernels/core/error.hpp"

namespace infogeo::networks {
namespace {

class ColumnSurvey {
 public:
  ColumnSurvey(const ArrayReader& array, const Ranks& ranks)
      : width_(array.item_size()),
        mean_(width_),
        variance_(width_),
        least_(width_, HUGE_VAL),
        most_(width_, -HUGE_VAL) {
    std::vector<double> origin(width_);  // the first row, so that a large offset cannot swamp the variance
    ranks.on_each([&] {
      array.read(0, 1, origin.data());
      require_finite(array, 0, origin);
      add_rows(array, Range{0, array.items()}.piece(ranks.rank(), ranks.size()), origin.data());
    });
    ranks.sum(mean_);
    ranks.sum(variance_);
    fingerprint_ = ranks.sum(static_cast<std::int64_t>(fingerprint_));
    const std::vector<double> leasts = ranks.join(least_);
    const std::vector<double> mosts = ranks.join(most_);
    for (std::size_t k = 0; k < leasts.size(); ++k) {
      least_[k % width_] = std::min(least_[k % width_], leasts[k]);
      most_[k % width_] = std::max(most_[k % width_], mosts[k]);
    }
    for (Index j = 0; j < width_; ++j) {
      const double shift = mean_[j] / static_cast<double>(array.items());
      variance_[j] = std::abs(variance_[j] / static_cast<double>(array.items()) - shift * shift);
      mean_[j] = origin[j] + shift;
      if (array.is_within_rounding(most_[j] - least_[j], std::abs(mean_[j]))) {
        variance_[j] = 0;
        most_[j] = least_[j];
      }
      if (!(variance_[j] < 1e290))
        throw InputError(
            fmt::format("column {} of {} runs from {} to {}, which is too wide to square\nRescale it.", j,
                        array.name(), least_[j], most_[j]));
    }
  }

  std::uint64_t fingerprint() const { return fingerprint_; }

  /// Pixels share a unit, and a rare one must not be magnified.
  bool shares_a_range() const {
    const double low = std::ranges::min(least_);
    const double high = std::ranges::max(most_);
    Index spanning = 0;
    for (Index j = 0; j < width_; ++j) spanning += least_[j] == low && most_[j] == high ? 1 : 0;
    return 3 * spanning > width_ && 10 * std::ranges::count(least_, low) >= 9 * width_ && width_ >= 32;
  }

  Scaling to_unit_variance(bool shared) const {
    Scaling scaling{mean_};
    const double average = std::reduce(variance_.begin(), variance_.end()) / static_cast<double>(width_);
    for (const double variance : variance_) scaling.scale.push_back(std::sqrt(shared ? average : variance));
    return scaling;
  }

  Scaling to_unit_interval(bool shared) const {
    Scaling scaling{shared ? std::vector(width_, std::ranges::min(least_)) : least_};
    const double high = std::ranges::max(most_);
    for (Index j = 0; j < width_; ++j)
      scaling.scale.push_back((shared ? high : most_[j]) - scaling.offset[j]);
    return scaling;
  }

 private:
  void add_rows(const ArrayReader& array, Range rows, const double* origin) {
    const Index at_once = ceil_div(1 << 15, width_);
    std::vector<double> values;
    for (Index first = rows.first; first < rows.last; first += at_once) {
      const Index count = std::min(at_once, rows.last - first);
      values.resize(count * width_);
      array.read(first, count, values.data());
      require_finite(array, first, values);
      for (Index i = 0; i < count; ++i) add_row(&values[i * width_], first + i, origin);
    }
  }

  void add_row(const double* x, Index row, const double* origin) {
    double* sums = mean_.data();
    double* squares = variance_.data();
    double* least = least_.data();
    double* most = most_.data();
#pragma omp simd
    for (Index j = 0; j < width_; ++j) {
      const double value = x[j];
      const double low = least[j];
      const double high = most[j];
      sums[j] += value - origin[j];
      squares[j] += (value - origin[j]) * (value - origin[j]);
      least[j] = value < low ? value : low;
      most[j] = value > high ? value : high;
    }
    std::uint64_t sum = 0;
    for (Index j = 0; j < width_; ++j) sum += mixed(std::bit_cast<std::uint64_t>(x[j]), j);
    fingerprint_ += mixed(sum, row);
  }

  Index width_;
  std::vector<double> mean_;
  std::vector<double> variance_;
  std::vector<double> least_;
  std::vector<double> most_;
  std::uint64_t fingerprint_ = 0;
};

Scaling unchanged(Index width) { return {std::vector<double>(width, 0), std::vector<double>(width, 1)}; }

}  // namespace

Survey survey_examples(const ExampleSource& source, Likelihood likelihood, FeatureScaling scaling,
                       const Ranks& ranks) {
  const ArrayReader& features = source.features();
  const ColumnSurvey columns(features, ranks);
  const bool shared =
      scaling == FeatureScaling::shared || (scaling == FeatureScaling::automatic && columns.shares_a_range());
  Encoding encoding{.input = scaling == FeatureScaling::none ? unchanged(features.item_size())
                                                             : columns.to_unit_variance(shared),
                    .autoencoder = source.real_targets() == &features};
  encoding.feature_names = features.column_names();
  encoding.feature_shape = features.item_shape();

  std::uint64_t fingerprint = columns.fingerprint();
  if (const Labels* labels = source.labels()) {
    if (labels->names.size() < 2)
      throw InputError(fmt::format("every label in {} is the same\nA classifier needs two classes or more.",
                                   labels->source));
    encoding.classes = labels->names;
    encoding.classes_are_numbers = labels->are_numbers;
    for (Index row = 0; row < source.rows(); ++row) fingerprint += mixed(labels->codes[row] + 1, row);
  } else if (encoding.autoencoder) {
    encoding.output = likelihood == Likelihood::bernoulli ? columns.to_unit_interval(shared) : encoding.input;
  } else {
    const ColumnSurvey targets(*source.real_targets(), ranks);
    const Index width = source.real_targets()->item_size();
    encoding.output = likelihood == Likelihood::bernoulli || scaling == FeatureScaling::none
                          ? unchanged(width)
                          : targets.to_unit_variance(false);
    fingerprint += mixed(targets.fingerprint(), 1);
  }
  return {std::move(encoding), static_cast<std::int64_t>(fingerprint)};
}

}  // namespace infogeo::networks

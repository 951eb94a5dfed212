#include "engine/networks/survey.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "engine/data/survey.hpp"
#include "engine/io/errors.hpp"

namespace infogeo::networks {
namespace {

std::uint64_t fingerprint_of(const RowBlock& block, Index width) {
  std::uint64_t fingerprint = 0;
  const double* value = block.values.data();
  for (Index row = block.rows.first; row < block.rows.last; ++row) {
    std::uint64_t sum = 0;
    for (Index j = 0; j < width; ++j) sum += mixed(std::bit_cast<std::uint64_t>(*value++), j);
    fingerprint += mixed(sum, row);
  }
  return fingerprint;
}

/// The ways to scale an array's columns.
class ColumnScalings {
 public:
  ColumnScalings(const Items& rows, const Ranks& ranks) : width_(rows.array().item_size()) {
    const ArrayReader& array = rows.array();
    // Enough rows that adding a block's sums costs little beside reading it.
    const RowScan scan{finite_rows(rows), std::max<Index>(ceil_div(1 << 15, width_), 32)};
    std::vector<double> origin;
    ranks.on_each([&] { origin = scan.items.read_one(0); });
    ColumnSurvey survey(std::move(origin));
    fingerprint_ = scan.run(ranks, [&](const RowBlock& block) {
      survey.add(block.values);
      return fingerprint_of(block, width_);
    });
    for (const ColumnStatistics& column : survey.finish(array.items(), ranks)) {
      mean_.push_back(column.mean);
      variance_.push_back(std::abs(column.variance));
      least_.push_back(column.least);
      most_.push_back(column.most);
    }
    for (Index j = 0; j < width_; ++j) {
      if (array.is_within_rounding(most_[j] - least_[j], std::abs(mean_[j]))) {
        variance_[j] = 0;
        most_[j] = least_[j];
      }
      if (!(variance_[j] < 1e290))
        throw input_error("column {} of {} runs from {} to {}, which is too wide to square\nRescale it.", j,
                          array.name(), least_[j], most_[j]);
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
  const ColumnScalings columns(source.feature_rows(), ranks);
  const bool shared =
      scaling == FeatureScaling::shared || (scaling == FeatureScaling::automatic && columns.shares_a_range());
  Encoding encoding{.input = scaling == FeatureScaling::none ? unchanged(features.item_size())
                                                             : columns.to_unit_variance(shared),
                    .autoencoder = source.real_targets() == &source.feature_rows()};
  encoding.feature_names = features.column_names();
  encoding.feature_shape = features.item_shape();

  std::uint64_t fingerprint = columns.fingerprint();
  if (const Labels* labels = source.labels()) {
    if (labels->names.size() < 2)
      throw input_error("every label in {} is the same\nA classifier needs two classes or more.",
                        labels->source);
    encoding.classes = labels->names;
    encoding.classes_are_numbers = labels->are_numbers;
    for (Index row = 0; row < source.rows(); ++row) fingerprint += mixed(labels->codes[row] + 1, row);
  } else if (encoding.autoencoder) {
    encoding.output = likelihood == Likelihood::bernoulli ? columns.to_unit_interval(shared) : encoding.input;
  } else {
    const ColumnScalings targets(*source.real_targets(), ranks);
    const Index width = source.real_targets()->array().item_size();
    encoding.output = likelihood == Likelihood::bernoulli || scaling == FeatureScaling::none
                          ? unchanged(width)
                          : targets.to_unit_variance(false);
    fingerprint += mixed(targets.fingerprint(), 1);
  }
  return {std::move(encoding), static_cast<std::int64_t>(fingerprint)};
}

}  // namespace infogeo::networks

#include "engine/mixtures/detail/survey.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "engine/io/checksum.hpp"
#include "engine/runtime/progress.hpp"
#include "engine/runtime/reproducible_sum.hpp"
#include "kernels/core/random.hpp"

namespace infogeo::mixtures {
namespace {

constexpr Index values_per_survey_block = Index{1} << 17;

std::vector<Index> choose_sample(Index rows, Index count, Index seed) {
  std::vector<Index> chosen;
  for (Index part = 0; part < count; ++part) {
    const Range among = Range{0, rows}.piece(part, count);
    chosen.push_back(among.first + Random(seed, RandomUse::cluster_seeds, among.first).below(among.size()));
  }
  return chosen;
}

/// The blocks' terms are added, so that it does not matter which rank reads which.
std::uint64_t block_fingerprint(const std::vector<double>& values, Index block) {
  const std::uint32_t crc = crc_of({reinterpret_cast<const char*>(values.data()), 8 * values.size()});
  Random mixed(crc, RandomUse::cluster_seeds, block);
  const std::uint64_t high = mixed.bits();
  return (high << 32U) + mixed.bits();
}

/// Sums of the rows' offsets from the first row, which keep their digits wherever the data lies.
class ColumnSpreads {
 public:
  explicit ColumnSpreads(std::vector<double> origin)
      : origin_(std::move(origin)), sums_(2 * std::ssize(origin_)), farthest_(origin_.size()) {}

  void add(const std::vector<double>& rows) {
    const Index width = std::ssize(origin_);
    std::vector<double> block(2 * width);
    for (Index start = 0; start < std::ssize(rows); start += width) {
      for (Index j = 0; j < width; ++j) {
        const double offset = rows[start + j] - origin_[j];
        block[j] += offset;
        block[width + j] += offset * offset;
        farthest_[j] = std::max(farthest_[j], std::bit_cast<std::int64_t>(std::abs(offset)));
      }
    }
    for (Index j = 0; j < 2 * width; ++j) sums_.add(j, block[j]);
  }

  /// Whether a value may lie beyond these, after `conclude`.
  bool may_reach(const std::vector<std::pair<double, double>>& fences) const {
    for (std::size_t j = 0; j < fences.size(); ++j) {
      const auto farthest = std::bit_cast<double>(farthest_[j]);
      if (origin_[j] - farthest < fences[j].first || origin_[j] + farthest > fences[j].second) return true;
    }
    return false;
  }

  void conclude(const ArrayReader& array, Index rows, const Ranks& ranks, Survey& survey) {
    survey.units = {};
    survey.constant_columns.clear();
    survey.reach = 1;
    const Index width = std::ssize(origin_);
    const std::vector<double> totals = sums_.totals(ranks);
    ranks.max(farthest_);
    for (Index j = 0; j < width; ++j) {
      const double shift = totals[j] / rows;
      const double variance = totals[width + j] / rows - shift * shift;
      const bool varies = variance > 0 && !array.is_within_rounding(std::bit_cast<double>(farthest_[j]),
                                                                    std::abs(origin_[j]));
      if (!varies) survey.constant_columns.push_back(j);
      const double scale = varies ? std::sqrt(variance) : std::max(1.0, std::abs(origin_[j]));
      survey.units.centre.push_back(origin_[j] + shift);
      survey.units.scale.push_back(scale);
      survey.reach = std::max(survey.reach, 2 * std::bit_cast<double>(farthest_[j]) / scale);
    }
  }

 private:
  std::vector<double> origin_;
  ReproducibleSums sums_;
  std::vector<std::int64_t> farthest_;  // the bits of doubles, which are ordered as those are
};

/// Hands this rank's blocks of rows to `take`, with their numbers.
void for_my_blocks(const ArrayReader& array, const Runtime& runtime,
                   const std::function<void(Index, Range, std::vector<double>&)>& take) {
  const Ranks& ranks = runtime.ranks();
  const Index blocks = ceil_div(array.items(), ceil_div(values_per_survey_block, array.item_size()));
  const Range mine = Range{0, blocks}.piece(ranks.rank(), ranks.size());
  ranks.on_each([&] {
    Progress progress(runtime, "checking", "rows", array.items());
    for (Index block = mine.first; block < mine.last; ++block) {
      const Range rows = Range{0, array.items()}.piece(block, blocks);
      std::vector<double> values = read_rows(array, rows);
      take(block, rows, values);
      progress.update(std::min(rows.last * ranks.size(), array.items()));
    }
  });
}

/// Keeps the rows that are no outliers, and calls `found` with the place of each other.
void drop_outliers(std::vector<double>& values, const Units& fenced, const auto& found) {
  const Index width = std::ssize(fenced.fences);
  auto kept = values.begin();
  for (Index row = 0; row * width < std::ssize(values); ++row) {
    if (fenced.is_outlier(&values[row * width])) {
      found(row);
    } else {
      for (Index j = 0; j < width; ++j) *kept++ = values[row * width + j];
    }
  }
  values.erase(kept, values.end());
}

/// Whether three or more of the sample's rows lie beyond the fences, and as close together as the others.
bool has_far_cluster(const std::vector<double>& sample, const Units& fenced) {
  const Index width = std::ssize(fenced.fences);
  std::vector<const double*> far;
  for (std::size_t start = 0; start < sample.size(); start += width) {
    if (fenced.is_outlier(&sample[start])) far.push_back(&sample[start]);
  }
  bool are_together = far.size() > 2;
  for (Index j = 0; j < width && are_together; ++j) {
    const auto [least, most] = std::ranges::minmax(far, {}, [j](const double* row) { return row[j]; });
    are_together = most[j] - least[j] < (fenced.fences[j].second - fenced.fences[j].first) / near_fence;
  }
  return are_together;
}

/// Surveys the rows again without the outliers, if there are some, but not more than `most`.
void leave_out_outliers(const ArrayReader& array, const Units& fenced, std::size_t most,
                        const Runtime& runtime, Survey& survey) {
  std::vector<double> sample = survey.sample;
  drop_outliers(sample, fenced, [](Index /*row*/) {});
  if (sample.empty()) return;
  ColumnSpreads spreads({sample.begin(), sample.begin() + array.item_size()});
  std::vector<Index> outliers;
  for_my_blocks(array, runtime, [&](Index /*block*/, Range rows, std::vector<double>& values) {
    drop_outliers(values, fenced, [&](Index row) {
      if (outliers.size() <= most) outliers.push_back(rows.first + row);
    });
    spreads.add(values);
  });
  outliers = runtime.ranks().join(outliers);
  if (outliers.empty() || outliers.size() > most) return;
  spreads.conclude(array, array.items() - std::ssize(outliers), runtime.ranks(), survey);
  survey.units.fences = fenced.fences;
  survey.sample = std::move(sample);
  survey.outliers = std::move(outliers);
}

/// Counts and ratings repeat a few values, on each of which a Gaussian could shrink to a spike. So such a
/// value stands for the whole step around it (Theis, van den Oord and Bethge, 2016).
std::vector<double> grid_variances(const std::vector<double>& sample, Index width) {
  std::vector<double> variances(width);
  for (Index j = 0; j < width; ++j) {
    std::vector<double> values;
    for (Index place = j; place < std::ssize(sample); place += width) values.push_back(sample[place]);
    std::ranges::sort(values);
    const std::size_t repeats = std::ranges::unique(values).size();
    values.resize(values.size() - repeats);
    if (values.size() < 3 || repeats < values.size()) continue;
    std::adjacent_difference(values.begin(), values.end(), values.begin());
    const auto step = values.begin() + std::ssize(values) / 2;
    std::nth_element(values.begin() + 1, step, values.end());
    variances[j] = *step * *step / 12;
  }
  return variances;
}

}  // namespace

std::vector<std::pair<double, double>> fences_of(const std::vector<double>& sample, Index width,
                                                 double reach) {
  const Index rows = std::ssize(sample) / width;
  const Index tail = ceil_div(rows, Index{50});
  std::vector<std::pair<double, double>> fences(width, {-HUGE_VAL, HUGE_VAL});
  std::vector<double> column(rows);
  for (Index j = 0; j < width && rows >= 20; ++j) {
    for (Index i = 0; i < rows; ++i) column[i] = sample[i * width + j];
    std::ranges::sort(column);
    const double low = column[tail];
    const double high = column[rows - 1 - tail];
    // In a column that is mostly one value, the others are rare but no slips.
    if (column[rows / 4] < column[rows - 1 - rows / 4])
      fences[j] = {low - reach * (high - low), high + reach * (high - low)};
  }
  return fences;
}

Survey survey_rows(const ArrayReader& array, Index sample_rows, const Runtime& runtime) {
  const Ranks& ranks = runtime.ranks();
  const Index width = array.item_size();
  const std::vector<Index> chosen = choose_sample(array.items(), sample_rows, runtime.seed());

  Survey survey;
  std::optional<ColumnSpreads> spreads;
  ranks.on_each([&] { spreads.emplace(read_rows(array, {0, 1})); });
  for_my_blocks(array, runtime, [&](Index block, Range rows, const std::vector<double>& values) {
    spreads->add(values);
    survey.fingerprint += block_fingerprint(values, block);
    for (auto row = std::ranges::lower_bound(chosen, rows.first); row != chosen.end() && *row < rows.last;
         ++row)
      std::copy_n(&values[(*row - rows.first) * width], width, std::back_inserter(survey.sample));
  });
  spreads->conclude(array, array.items(), ranks, survey);
  survey.fingerprint = ranks.sum(static_cast<std::int64_t>(survey.fingerprint));
  survey.sample = ranks.join(survey.sample);
  // Rows too few to make a cluster are left out, or else those so far that they would cost the others their
  // digits.
  const Units near{.fences = fences_of(survey.sample, width, near_fence)};
  if (spreads->may_reach(near.fences) && !has_far_cluster(survey.sample, near))
    leave_out_outliers(array, near, std::max<Index>(9, array.items() / 2000), runtime, survey);
  const Units far{.fences = fences_of(survey.sample, width, 1e5)};
  if (survey.outliers.empty() && spreads->may_reach(far.fences))
    leave_out_outliers(array, far, array.items(), runtime, survey);
  survey.units.standardise(survey.sample);
  survey.grid_variances = grid_variances(survey.sample, width);
  return survey;
}

}  // namespace infogeo::mixtures

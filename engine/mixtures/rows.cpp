#include "engine/mixtures/rows.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/io/checksum.hpp"
#include "engine/io/errors.hpp"
#include "engine/runtime/progress.hpp"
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
std::uint64_t block_fingerprint(std::span<const double> values, Index block) {
  const std::uint32_t crc = crc_of({reinterpret_cast<const char*>(values.data()), 8 * values.size()});
  Random mixed(crc, RandomUse::cluster_seeds, block);
  const std::uint64_t high = mixed.bits();
  return (high << 32U) + mixed.bits();
}

/// Passes this rank's blocks to `visit`, and shows the progress. Returns the fingerprint.
std::uint64_t scan_rows(const Items& rows, const Runtime& runtime,
                        const std::function<std::uint64_t(RowBlock&)>& visit) {
  Progress progress(runtime, "checking", "rows", rows.size());
  const RowScan scan{checked_rows(rows), ceil_div(values_per_survey_block, rows.array().item_size()),
                     /*evens_blocks=*/true};
  return scan.run(runtime.ranks(), [&](RowBlock& block) {
    const std::uint64_t term = visit(block);
    progress.update(std::min(block.rows.last * runtime.ranks().size(), rows.size()));
    return term;
  });
}

/// Sets the survey's units, constant columns and reach from statistics that were taken about `origin`.
void choose_units(const std::vector<ColumnStatistics>& columns, const std::vector<double>& origin,
                  const ArrayReader& array, Survey& survey) {
  survey.units = {};
  survey.constant_columns.clear();
  survey.reach = 1;
  for (Index j = 0; j < std::ssize(columns); ++j) {
    const double farthest = std::max(columns[j].most - origin[j], origin[j] - columns[j].least);
    const bool varies = columns[j].variance > 0 && !array.is_within_rounding(farthest, std::abs(origin[j]));
    if (!varies) survey.constant_columns.push_back(j);
    const double scale = varies ? std::sqrt(columns[j].variance) : std::max(1.0, std::abs(origin[j]));
    survey.units.centre.push_back(columns[j].mean);
    survey.units.scale.push_back(scale);
    survey.reach = std::max(survey.reach, 2 * farthest / scale);
  }
}

bool has_outliers(const std::vector<ColumnStatistics>& columns, const Units& fenced) {
  for (std::size_t j = 0; j < columns.size(); ++j) {
    if (columns[j].least < fenced.fences[j].first || columns[j].most > fenced.fences[j].second) return true;
  }
  return false;
}

/// Moves the rows that are no outliers to the front, and returns them. Calls `found` with each other's place.
std::span<double> drop_outliers(std::span<double> values, const Units& fenced, const auto& found) {
  const Index width = std::ssize(fenced.fences);
  auto kept = values.begin();
  for (Index row = 0; row * width < std::ssize(values); ++row) {
    if (fenced.is_outlier(&values[row * width])) {
      found(row);
    } else {
      for (Index j = 0; j < width; ++j) *kept++ = values[row * width + j];
    }
  }
  return {values.begin(), kept};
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
void leave_out_outliers(const Items& rows, const Units& fenced, std::size_t most, const Runtime& runtime,
                        Survey& survey) {
  const ArrayReader& array = rows.array();
  std::vector<double> sample = survey.sample;
  sample.resize(drop_outliers(sample, fenced, [](Index /*row*/) {}).size());
  if (sample.empty()) return;
  ColumnSurvey columns({sample.begin(), sample.begin() + array.item_size()});
  std::vector<Index> outliers;
  scan_rows(rows, runtime, [&](RowBlock& block) {
    columns.add(drop_outliers(block.values, fenced, [&](Index row) {
      if (outliers.size() <= most) outliers.push_back(block.rows.first + row);
    }));
    return 0;
  });
  outliers = runtime.ranks().join(outliers);
  if (outliers.empty() || outliers.size() > most) return;
  choose_units(columns.finish(array.items() - std::ssize(outliers), runtime.ranks()), columns.origin(), array,
               survey);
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

Items checked_rows(const Items& rows) {
  const auto explain = [](const ArrayReader& array, Index column, double value) {
    return column_name(array, column) + (std::isfinite(value)
                                             ? "\nChange its unit: a value may be 1e140 at most."
                                             : "\nFill in what is missing, or remove the row.");
  };
  return rows.limited_to({1e140, explain});
}

bool Units::is_outlier(const double* row) const {
  for (std::size_t j = 0; j < fences.size(); ++j) {
    if (row[j] < fences[j].first || row[j] > fences[j].second) return true;
  }
  return false;
}

void Units::standardise(std::span<double> rows) const {
  const std::size_t width = centre.size();
  for (std::size_t start = 0; start < rows.size(); start += width) {
    const bool is_left_out = is_outlier(&rows[start]);
    for (std::size_t j = 0; j < width; ++j) rows[start + j] = (rows[start + j] - centre[j]) / scale[j];
    if (is_left_out) rows[start] = NAN;
  }
}

double Units::log_volume() const {
  double sum = 0;
  for (const double unit : scale) sum += std::log(unit);
  return sum;
}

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

Survey survey_rows(const Items& rows, Index sample_rows, const Runtime& runtime) {
  const ArrayReader& array = rows.array();
  const Ranks& ranks = runtime.ranks();
  const Index width = array.item_size();
  const std::vector<Index> chosen = choose_sample(array.items(), sample_rows, runtime.seed());

  Survey survey;
  std::vector<double> origin;
  ranks.on_each([&] { origin = checked_rows(rows).read_one(0); });
  ColumnSurvey surveyed(origin);
  survey.fingerprint = scan_rows(rows, runtime, [&](const RowBlock& block) {
    surveyed.add(block.values);
    for (auto row = std::ranges::lower_bound(chosen, block.rows.first);
         row != chosen.end() && *row < block.rows.last; ++row)
      std::copy_n(&block.values[(*row - block.rows.first) * width], width, std::back_inserter(survey.sample));
    return block_fingerprint(block.values, block.number);
  });
  const std::vector<ColumnStatistics> columns = surveyed.finish(array.items(), ranks);
  choose_units(columns, origin, array, survey);
  survey.sample = ranks.join(survey.sample);
  // Rows too few to make a cluster are left out, or else those so far that they would cost the others their
  // digits.
  const Units near{.fences = fences_of(survey.sample, width, near_fence)};
  if (has_outliers(columns, near) && !has_far_cluster(survey.sample, near))
    leave_out_outliers(rows, near, std::max<Index>(9, array.items() / 2000), runtime, survey);
  const Units far{.fences = fences_of(survey.sample, width, 1e5)};
  if (survey.outliers.empty() && has_outliers(columns, far))
    leave_out_outliers(rows, far, array.items(), runtime, survey);
  survey.units.standardise(survey.sample);
  survey.grid_variances = grid_variances(survey.sample, width);
  return survey;
}

}  // namespace infogeo::mixtures

#include "engine/mixtures/detail/survey.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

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

  void conclude(Index rows, const Ranks& ranks, Survey& survey) {
    const Index width = std::ssize(origin_);
    const std::vector<double> totals = sums_.totals(ranks);
    ranks.max(farthest_);
    for (Index j = 0; j < width; ++j) {
      const double shift = totals[j] / rows;
      const double variance = totals[width + j] / rows - shift * shift;
      if (!(variance > 0)) survey.constant_columns.push_back(j);
      const double scale = variance > 0 ? std::sqrt(variance) : 1;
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

}  // namespace

Survey survey_rows(const ArrayReader& array, Index sample_rows, const Runtime& runtime) {
  const Ranks& ranks = runtime.ranks();
  const Index width = array.item_size();
  const Index blocks = ceil_div(array.items(), ceil_div(values_per_survey_block, width));
  const Range mine = Range{0, blocks}.piece(ranks.rank(), ranks.size());
  const std::vector<Index> chosen = choose_sample(array.items(), sample_rows, runtime.seed());

  Survey survey;
  std::optional<ColumnSpreads> spreads;
  ranks.on_each([&] {
    spreads.emplace(read_rows(array, {0, 1}));
    Progress progress(runtime, "checking", "rows", array.items());
    for (Index block = mine.first; block < mine.last; ++block) {
      const Range rows = Range{0, array.items()}.piece(block, blocks);
      const std::vector<double> values = read_rows(array, rows);
      spreads->add(values);
      survey.fingerprint += block_fingerprint(values, block);
      for (auto row = std::ranges::lower_bound(chosen, rows.first); row != chosen.end() && *row < rows.last;
           ++row)
        std::copy_n(&values[(*row - rows.first) * width], width, std::back_inserter(survey.sample));
      progress.update(std::min(rows.last * ranks.size(), array.items()));
    }
  });
  spreads->conclude(array.items(), ranks, survey);
  survey.fingerprint = ranks.sum(static_cast<std::int64_t>(survey.fingerprint));
  survey.sample = ranks.join(survey.sample);
  survey.units.standardise(survey.sample);
  return survey;
}

}  // namespace infogeo::mixtures

#include "engine/data/survey.hpp"

#include <algorithm>
#include <cmath>

namespace infogeo {
namespace {

Index count_blocks(const RowScan& scan) { return ceil_div(scan.items.size(), scan.block_rows); }

Range blocks_of_rank(const RowScan& scan, const Ranks& ranks) {
  return Range{0, count_blocks(scan)}.piece(ranks.rank(), ranks.size());
}

/// The first row of a block, or the end of the array for the block after the last.
Index block_start(const RowScan& scan, Index block) {
  const Index blocks = count_blocks(scan);
  if (block == blocks) return scan.items.size();
  return scan.evens_blocks ? Range{0, scan.items.size()}.piece(block, blocks).first : block * scan.block_rows;
}

}  // namespace

Range RowScan::my_rows(const Ranks& ranks) const {
  const Range mine = blocks_of_rank(*this, ranks);
  return {block_start(*this, mine.first), block_start(*this, mine.last)};
}

std::uint64_t RowScan::run(const Ranks& ranks, const std::function<std::uint64_t(RowBlock&)>& visit) const {
  const Range mine = blocks_of_rank(*this, ranks);
  std::uint64_t fingerprint = 0;
  ranks.on_each([&] {
    std::vector<double> values;  // not read ahead: a visit costs less than the handover between threads
    for (RowBlock block{mine.first}; block.number < mine.last; ++block.number) {
      block.rows = {block_start(*this, block.number), block_start(*this, block.number + 1)};
      values.resize(block.rows.size() * items.array().item_size());
      items.read(block.rows, values.data());
      block.values = values;
      fingerprint += visit(block);
    }
  });
  return ranks.sum(static_cast<std::int64_t>(fingerprint));
}

ColumnSurvey::ColumnSurvey(std::vector<double> origin)
    : origin_(std::move(origin)),
      sums_(2 * std::ssize(origin_)),
      least_(origin_.size(), HUGE_VAL),
      most_(origin_.size(), -HUGE_VAL) {}

void ColumnSurvey::add(std::span<const double> values) {
  const Index width = std::ssize(origin_);
  std::vector<double> block(2 * width);
  double* sums = block.data();
  double* least = least_.data();
  double* most = most_.data();
  const double* origin = origin_.data();
  for (Index start = 0; start < std::ssize(values); start += width) {
    const double* row = &values[start];
#pragma omp simd
    for (Index j = 0; j < width; ++j) {
      const double value = row[j];
      const double low = least[j];
      const double high = most[j];
      const double offset = value - origin[j];
      sums[j] += offset;
      sums[width + j] += offset * offset;
      least[j] = value < low ? value : low;
      most[j] = value > high ? value : high;
    }
  }
  for (Index j = 0; j < 2 * width; ++j) sums_.add(j, block[j]);
}

std::vector<ColumnStatistics> ColumnSurvey::finish(Index rows, const Ranks& ranks) {
  const Index width = std::ssize(origin_);
  const std::vector<double> totals = sums_.totals(ranks);
  const std::vector<double> leasts = ranks.join(least_);
  const std::vector<double> mosts = ranks.join(most_);
  std::vector<ColumnStatistics> columns;
  for (Index j = 0; j < width; ++j) {
    const double shift = totals[j] / static_cast<double>(rows);
    ColumnStatistics column{origin_[j] + shift, totals[width + j] / static_cast<double>(rows) - shift * shift,
                            HUGE_VAL, -HUGE_VAL};
    for (Index place = j; place < std::ssize(leasts); place += width) {
      column.least = std::min(column.least, leasts[place]);
      column.most = std::max(column.most, mosts[place]);
    }
    columns.push_back(column);
  }
  return columns;
}

}  // namespace infogeo

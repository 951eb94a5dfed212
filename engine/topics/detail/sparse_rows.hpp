#pragma once

#include <numeric>
#include <span>
#include <vector>

#include "kernels/core/buffer.hpp"
#include "kernels/core/range.hpp"
#include "kernels/topic_tables.hpp"

namespace infogeo::topics {

/// On the host, the cells of a device's matrix that are above their column's limit. The rest never leave it.
class SparseRows {
 public:
  /// The device holds `most_listed` of them at a time, or one row's.
  SparseRows(Device& device, View<const float, 2> matrix, const std::vector<float>& limits,
             Index most_listed = 1 << 22)
      : offsets_(matrix.extents[0] + 1) {
    if (size() == 0) return;
    const std::unique_ptr<TableKernels> kernels = device.topics().open_tables();
    const Buffer<float> sent_limits(device, limits);
    const Buffer<Index> by_row(device, size());
    kernels->count_above(matrix, sent_limits.view(), by_row.view());
    device.read(&offsets_[1], by_row.view().data, by_row.view().bytes());
    std::partial_sum(offsets_.begin(), offsets_.end(), offsets_.begin());
    cells_.resize(offsets_.back());
    Buffer<SparseCell> listed(device);
    for (Range rows; rows.last < size();) {
      rows.first = rows.last;
      std::vector<Index> firsts{0};
      while (++rows.last < size() && offsets_[rows.last + 1] - offsets_[rows.first] <= most_listed)
        firsts.push_back(offsets_[rows.last] - offsets_[rows.first]);
      const View<Index> sent_firsts = by_row.view().slice(0, rows.size());
      device.write(sent_firsts.data, firsts.data(), sent_firsts.bytes());
      const View<SparseCell> cells = listed.resize(offsets_[rows.last] - offsets_[rows.first]);
      kernels->list_above(matrix.slice(rows.first, rows.size()), sent_limits.view(), sent_firsts, cells.data);
      device.read(cells_.data() + offsets_[rows.first], cells.data, cells.bytes());
    }
  }

  Index size() const { return std::ssize(offsets_) - 1; }
  /// By rising column.
  std::span<const SparseCell> operator[](Index row) const {
    return std::span(cells_).subspan(offsets_[row], offsets_[row + 1] - offsets_[row]);
  }

 private:
  std::vector<Index> offsets_;
  std::vector<SparseCell> cells_;
};

}  // namespace infogeo::topics

#pragma once

#include <numeric>
#include <span>
#include <vector>

#include "kernels/core/buffer.hpp"
#include "kernels/topic_tables.hpp"

namespace infogeo::topics {

/// On the host, the cells of a device's matrix that are above their column's limit. The rest never leave it.
class SparseRows {
 public:
  SparseRows(Device& device, View<const float, 2> matrix, const std::vector<float>& limits)
      : offsets_(matrix.extents[0] + 1) {
    if (size() == 0) return;
    const std::unique_ptr<TableKernels> kernels = device.topics().open_tables();
    const Buffer<float> sent_limits(device, limits);
    const Buffer<Index> by_row(device, size());
    kernels->count_above(matrix, sent_limits.view(), by_row.view());
    device.read(&offsets_[1], by_row.view().data, by_row.view().bytes());
    std::partial_sum(offsets_.begin(), offsets_.end(), offsets_.begin());
    device.write(by_row.view().data, offsets_.data(), by_row.view().bytes());
    const Buffer<SparseCell> cells(device, offsets_.back());
    kernels->list_above(matrix, sent_limits.view(), by_row.view(), cells.view().data);
    cells_ = cells.to_host();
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

#pragma once

#include "engine/geometry/search/hashes.hpp"
#include "kernels/core/buffer.hpp"
#include "kernels/core/range.hpp"
#include "kernels/distributions.hpp"
#include "kernels/matrices.hpp"

namespace infogeo::geometry {

/// The hash functions' directions on a device.
template <class Real>
class Projector {
 public:
  Projector(const HashFunctions& hashes, Device& device)
      : kernels_(device.matrices<Real>().distributions()),
        per_table_(hashes.per_table()),
        directions_(device, std::vector<Real>(hashes.directions.begin(), hashes.directions.end())),
        size_(std::ssize(hashes.directions) / (hashes.tables * per_table_)),
        products_(device) {}

  /// A row for each chart, with its products with the directions of these tables.
  std::vector<Real> project(Rows<const Real> charts, Index count, Range tables) {
    const Index columns = tables.size() * per_table_;
    const Rows<const Real> directions{directions_.view().data, size_};
    kernels_.sum_pairs({charts, directions.from(tables.first * per_table_), count * columns, columns},
                       {size_, PairTerm::product}, products_.resize(count * columns).data);
    return products_.to_host();
  }

 private:
  DistributionKernels<Real>& kernels_;
  Index per_table_;
  Buffer<Real> directions_;
  Index size_;
  Buffer<Real> products_;
};

}  // namespace infogeo::geometry

#pragma once

#include <vector>

#include "kernels/core/buffer.hpp"

namespace infogeo::topics {

/// The training curve, a row a step. A step's log likelihood waits on the device, so recording never stalls
/// it.
class Trace {
 public:
  static constexpr Index columns = 4;
  static constexpr const char* column_names = "step,documents,step_size,log_likelihood";

  explicit Trace(Device& device) : device_(device), waiting_(device, 1024) {}

  /// The row's log likelihood per word is `*fixed_point_sum * unit`.
  void record(Index step, Index documents, double step_size, const std::int64_t* fixed_point_sum,
              double unit);
  void record(Index step, Index documents, double step_size, double log_likelihood);

  const std::vector<double>& rows();
  void restore(std::vector<double> rows) {
    rows_ = std::move(rows);
    waiting_count_ = 0;
  }

 private:
  Device& device_;
  std::vector<double> rows_;  // those that still wait hold their unit in the last column
  Buffer<std::int64_t> waiting_;
  Index waiting_count_ = 0;
};

}  // namespace infogeo::topics

#include "engine/topics/detail/trace.hpp"

namespace infogeo::topics {

void Trace::record(Index step, Index documents, double step_size, const std::int64_t* fixed_point_sum,
                   double unit) {
  if (waiting_count_ == waiting_.view().size()) rows();
  rows_.insert(rows_.end(), {static_cast<double>(step), static_cast<double>(documents), step_size, unit});
  device_.copy(waiting_.view().data + waiting_count_++, fixed_point_sum, sizeof(std::int64_t));
}

void Trace::record(Index step, Index documents, double step_size, double log_likelihood) {
  rows();
  rows_.insert(rows_.end(),
               {static_cast<double>(step), static_cast<double>(documents), step_size, log_likelihood});
}

const std::vector<double>& Trace::rows() {
  if (waiting_count_ == 0) return rows_;
  std::vector<std::int64_t> sums(waiting_count_);
  device_.read(sums.data(), waiting_.view().data, sums.size() * sizeof(std::int64_t));
  const Index first_row = std::ssize(rows_) / columns - waiting_count_;
  for (Index i = 0; i < waiting_count_; ++i)
    rows_[(first_row + i + 1) * columns - 1] *= static_cast<double>(sums[i]);
  waiting_count_ = 0;
  return rows_;
}

}  // namespace infogeo::topics

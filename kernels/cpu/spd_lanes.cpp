#include "kernels/cpu/spd_worker.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/spd_lanes.cpp"
#include <hwy/foreach_target.h>  // includes this file again for each target

#include "kernels/cpu/spd_lanes_simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace infogeo::cpu::HWY_NAMESPACE {
namespace {

template <class Real>
std::unique_ptr<SpdWorker<Real>> new_lane_worker(bool wide) {
  if (wide) return std::make_unique<LaneWorker<Pack<Real, 4>>>();
  return std::make_unique<LaneWorker<Pack<Real, 1>>>();
}

auto lane_worker_makers() { return std::pair(&new_lane_worker<float>, &new_lane_worker<double>); }

}  // namespace
}  // namespace infogeo::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infogeo::cpu {

HWY_EXPORT(lane_worker_makers);

template <class Real>
std::unique_ptr<SpdWorker<Real>> make_lane_worker(bool wide) {
  return std::get<std::is_same_v<Real, float> ? 0 : 1>(HWY_DYNAMIC_DISPATCH(lane_worker_makers)())(wide);
}

template std::unique_ptr<SpdWorker<float>> make_lane_worker(bool);
template std::unique_ptr<SpdWorker<double>> make_lane_worker(bool);

}  // namespace infogeo::cpu
#endif

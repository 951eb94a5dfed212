#pragma once

#include <memory>

#include "engine/bench/workload.hpp"
#include "engine/runtime/runtime.hpp"

namespace infogeo::geometry {

struct SpdBenchSettings {
  Index size = 16;
  std::string precision = "f64";

  void declare(SettingList& list);
};

/// A step is the logarithm of a batch of matrices that lie on the ranks' devices.
std::unique_ptr<Workload> open_spd_workload(const SpdBenchSettings& settings, const RoundSize& size,
                                            Runtime& runtime);

}  // namespace infogeo::geometry

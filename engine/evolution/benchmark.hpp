#pragma once

#include <memory>

#include "engine/bench/workload.hpp"
#include "engine/runtime/runtime.hpp"

namespace infogeo::evolution {

struct NesBenchSettings {
  Index dimension = 100;

  void declare(SettingList& list);
};

/// A step is a generation of xNES on the ellipsoid, update included.
std::unique_ptr<Workload> open_nes_workload(const NesBenchSettings& settings, const RoundSize& size,
                                            Runtime& runtime);

}  // namespace infogeo::evolution

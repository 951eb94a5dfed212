#pragma once

#include <memory>

#include "engine/bench/workload.hpp"
#include "engine/runtime/runtime.hpp"

namespace infogeo::networks {

struct FisherBenchSettings {
  Index width = 1024;

  void declare(SettingList& list);
};

/// A step assembles a layer's two Kronecker factors from rows on the device, and sums them over the ranks.
std::unique_ptr<Workload> open_fisher_workload(const FisherBenchSettings& settings, const RoundSize& size,
                                               Runtime& runtime);

}  // namespace infogeo::networks

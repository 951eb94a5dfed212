#pragma once

// The workloads of `infogeo bench`, each with its own settings. Each subject has its file in this folder.

#include <memory>
#include <optional>
#include <string>

#include "drivers/commands/bench/workload.hpp"
#include "drivers/commands/settings.hpp"
#include "engine/runtime/runtime.hpp"
#include "engine/topics/training.hpp"

namespace infogeo::topics {

struct LdaBenchSettings {
  Source corpus;  // generated if empty
  Index topics = 100;
  Method method = Method::svi;
  std::optional<Index> terms;
  std::optional<Index> length;
  bool as_trained = false;
  Resident resident = Resident::automatic;

  void declare(SettingList& list);
};

/// The first steps of SVI, or sweeps of the sampler after its topics have formed. Collective.
std::unique_ptr<Workload> open_lda_workload(const LdaBenchSettings& settings, const RoundSize& size,
                                            Runtime& runtime);

}  // namespace infogeo::topics

namespace infogeo::geometry {

struct SpdBenchSettings {
  Index size = 16;
  Precision precision = Precision::f64;

  void declare(SettingList& list);
};

/// A step is the logarithm of a batch of matrices that lie on the ranks' devices.
std::unique_ptr<Workload> open_spd_workload(const SpdBenchSettings& settings, const RoundSize& size,
                                            Runtime& runtime);

}  // namespace infogeo::geometry

namespace infogeo::evolution {

struct NesBenchSettings {
  Index dimension = 100;

  void declare(SettingList& list);
};

/// A step is a generation of xNES on the ellipsoid, update included.
std::unique_ptr<Workload> open_nes_workload(const NesBenchSettings& settings, const RoundSize& size,
                                            Runtime& runtime);

}  // namespace infogeo::evolution

namespace infogeo::networks {

struct FisherBenchSettings {
  Index width = 1024;

  void declare(SettingList& list);
};

/// A step assembles a layer's two Kronecker factors from rows on the device, and sums them over the ranks.
std::unique_ptr<Workload> open_fisher_workload(const FisherBenchSettings& settings, const RoundSize& size,
                                               Runtime& runtime);

}  // namespace infogeo::networks

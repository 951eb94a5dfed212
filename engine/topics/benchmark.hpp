#pragma once

#include <memory>
#include <optional>

#include "engine/bench/workload.hpp"
#include "engine/runtime/runtime.hpp"

namespace infogeo::topics {

struct LdaBenchSettings {
  std::string corpus;  // generated if empty
  Index topics = 100;
  std::string method = "svi";
  std::optional<Index> terms;
  std::optional<Index> length;
  bool as_trained = false;
  std::string resident = "auto";

  void declare(SettingList& list);
};

/// The first steps of SVI, or sweeps of the sampler after its topics have formed. Collective.
std::unique_ptr<Workload> open_lda_workload(const LdaBenchSettings& settings, const RoundSize& size,
                                            Runtime& runtime);

}  // namespace infogeo::topics

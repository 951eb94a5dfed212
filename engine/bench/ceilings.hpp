#pragma once

#include "engine/runtime/runtime.hpp"

namespace infogeo {

/// The most that a rank's device does in a second, while all ranks try at once.
struct Ceilings {
  double f32_flops = 0;
  double f64_flops = 0;
  double memory_bytes = 0;  // read plus written
  double upload_bytes = 0;  // from pinned memory, a rank at a time; 0 on a CPU
};

/// The job's all-reduce with nothing else going on.
struct LinkSpeed {
  double latency_seconds = 0;   // of one value
  double bytes_per_second = 0;  // the size of an array of 8 MiB over its time
};

/// Both are collective.
Ceilings measure_ceilings(Runtime& runtime);
LinkSpeed measure_link(Runtime& runtime);

}  // namespace infogeo

#pragma once

// Counts what kernels read from global memory, while `Settings::counts_loads` is on. The compiler reports the
// loads of the sources that are given to `infogeo_count_loads`.

namespace infogeo::emulator {

/// A block's cache is taken to keep a sector until the block's next barrier, and no longer.
void forget_loaded_sectors();

}  // namespace infogeo::emulator

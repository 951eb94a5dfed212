#pragma once

// The constants of the hot kernels that change their speed and not their bits. `gpu-check variants` times
// every candidate, and bench/gpu/winners.py puts the fastest in winners.inc.

#include <array>
#include <initializer_list>
#include <string_view>

namespace infogeo::cuda {

struct Knob {
  std::string_view name;
  std::array<int, 3> candidates;  // the first serves where there is no winner
};

namespace knobs {

// Of the E-step in registers: the unrolling of the sum over warps, the streams that its launches share, and
// how many times a launch's blocks fill the GPU.
inline constexpr Knob trade_unroll{"trade_unroll", {2, 1, 4}};
inline constexpr Knob fit_streams{"fit_streams", {4, 1, 2}};
inline constexpr Knob fit_waves{"fit_waves", {4, 1, 16}};
// Of the tiled E-step: the sweeps for which the longest documents are split, and loads in flight in a column.
inline constexpr Knob split_sweeps{"split_sweeps", {6, 0, 12}};
inline constexpr Knob column_loads{"column_loads", {8, 4, 2}};
// Of the passes over the topics: blocks for a multiprocessor, and rows over which a warp spreads its atomics.
inline constexpr Knob row_blocks{"row_blocks", {16, 8, 32}};
inline constexpr Knob count_rows{"count_rows", {8, 2, 32}};
// Of the SPD kernels: a block's matrices in registers, and its bytes of matrices in shared memory.
inline constexpr Knob spd_threads{"spd_threads", {128, 64, 192}};
inline constexpr Knob spd_block_bytes{"spd_block_bytes", {18000, 9000, 36000}};
// Of the searches' product: the side of a thread's square of results, and the depth of a slab.
inline constexpr Knob product_side{"product_side", {4, 2, 6}};
inline constexpr Knob product_depth{"product_depth", {16, 8, 24}};

}  // namespace knobs

struct Winner {
  int capability;  // 90 is an H100's
  const Knob* knob;
  int value;
};

inline constexpr std::initializer_list<Winner> winners = {
#include "kernels/cuda/winners.inc"
};

}  // namespace infogeo::cuda

#pragma once

#include <memory>

#include "kernels/core/device.hpp"
#include "kernels/core/random.hpp"
#include "kernels/core/range.hpp"

namespace infogeo::cpu {

std::unique_ptr<EvolutionKernels> make_evolution_kernels(Device& device, int threads);

/// Part of EvolutionKernels::draw. `quads` counts groups of four numbers, of which a row's last may be cut
/// short.
void draw_quads(const Random& stream, Index first, View<double, 2> noise, Range quads);

}  // namespace infogeo::cpu

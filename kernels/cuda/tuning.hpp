#pragma once

// Gives a kernel its knobs' values. The usual module has code for the first candidates and the winners; the
// one built with INFOGEO_VARIANTS has all.

#include <algorithm>
#include <string>
#include <type_traits>

#include "kernels/core/error.hpp"
#include "kernels/cuda/knobs.hpp"

namespace infogeo::cuda {

/// For the GPU that the calling thread has set. INFOGEO_TUNING, as in "column_loads=4,row_blocks=32",
/// overrules it.
class Tuning {
 public:
  Tuning();

  int operator[](const Knob& knob) const;

 private:
  int capability_;
  std::string overrides_;
};

#ifdef INFOGEO_VARIANTS
constexpr bool has_all_variants = true;
#else
constexpr bool has_all_variants = false;
#endif

template <const Knob& knob, int place>
constexpr bool is_built =
    has_all_variants || place == 0 || std::ranges::any_of(winners, [](const Winner& winner) {
      return winner.knob->name == knob.name && winner.value == knob.candidates[place];
    });

/// Calls `body` with the knob's value as a std::integral_constant.
template <const Knob& knob, int place = 0, class Body>
void with_constant(const Tuning& tuning, const Body& body) {
  if constexpr (place == static_cast<int>(knob.candidates.size())) {
    throw Error("this CUDA module has no code for " + std::string(knob.name) + "=" +
                std::to_string(tuning[knob]) + "\nUnset INFOGEO_TUNING, or use libinfogeo_cuda_variants.so.");
  } else {
    if constexpr (is_built<knob, place>) {
      constexpr int value = knob.candidates[place];
      if (tuning[knob] == value) return body(std::integral_constant<int, value>());
    }
    with_constant<knob, place + 1>(tuning, body);
  }
}

}  // namespace infogeo::cuda

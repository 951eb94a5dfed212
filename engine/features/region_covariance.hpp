#pragma once

// Region covariance descriptors (Tuzel, Porikli and Meer, 2006).

#include <span>

#include "engine/io/images/image.hpp"
#include "engine/maths/linear_algebra.hpp"

namespace infogeo::features {

struct Window {
  Index top = 0;
  Index left = 0;
  Index height = 0;
  Index width = 0;
};

enum class PixelFeatures { texture = 5, position = 7, colour = 9 };

/// The windows' matrices, end to end. They lie in the image and have two pixels or more.
Vector window_covariances(const Image& image, std::span<const Window> windows, PixelFeatures features);

}  // namespace infogeo::features

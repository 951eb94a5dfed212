#pragma once

// The noiseless functions of Hansen, Finck, Ros and Auger (2009), with COCO's instances.

#include "kernels/test_functions/recipe.hpp"

namespace infogeo::bbob {

constexpr int functions = 24;
/// Keeps every seed within the generator's range.
constexpr int instances = 100'000;

constexpr bool is_rotated(int function) { return function > 5 && function != 8 && function != 20; }

/// Functions and instances count from 1. The dimension is 2 or more.
TestRecipe recipe(int function, int instance, Index dimension);

}  // namespace infogeo::bbob

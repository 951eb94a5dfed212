#pragma once

#include <memory>

#include "kernels/test_functions.hpp"

namespace infogeo::cpu {

std::unique_ptr<TestFunction> make_test_function(Device& device, const TestRecipe& recipe, int threads);

}  // namespace infogeo::cpu

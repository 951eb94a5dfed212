#pragma once

#include "kernels/core/device.hpp"

namespace infogeo {

/// Each adds a family's cases to kernel_bench, named "KIND/...".
void register_topic_kernels(Device& device);
void register_spd_kernels(Device& device);
void register_distribution_kernels(Device& device);
void register_shape_kernels(Device& device);
void register_test_function_kernels(Device& device);

}  // namespace infogeo

#pragma once

// The installation puts the engine's own header here.
#include "kernels/core/device.hpp"  // IWYU pragma: export

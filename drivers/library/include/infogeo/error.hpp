#pragma once

// The installation puts the engine's own header here.
#include "kernels/core/error.hpp"  // IWYU pragma: export

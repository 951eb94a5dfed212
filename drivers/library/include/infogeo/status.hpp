#pragma once

// The installation puts the engine's own header here.
#include "kernels/core/status.hpp"  // IWYU pragma: export

#pragma once

// The installation puts the engine's own header here.
#include "kernels/core/view.hpp"  // IWYU pragma: export

#pragma once

// The installation puts the engine's own header here.
#include "engine/policies/environment.hpp"  // IWYU pragma: export

#pragma once

#include "infogeo/data.hpp"         // IWYU pragma: export
#include "infogeo/device.hpp"       // IWYU pragma: export
#include "infogeo/environment.hpp"  // IWYU pragma: export
#include "infogeo/error.hpp"        // IWYU pragma: export
#include "infogeo/fisher.hpp"       // IWYU pragma: export
#include "infogeo/optimiser.hpp"    // IWYU pragma: export
#include "infogeo/session.hpp"      // IWYU pragma: export
#include "infogeo/spd.hpp"          // IWYU pragma: export
#include "infogeo/topics.hpp"       // IWYU pragma: export

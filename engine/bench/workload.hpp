#pragma once

#include "drivers/commands/bench/workload.hpp"  // IWYU pragma: export

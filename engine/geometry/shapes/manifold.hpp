#pragma once

#include "engine/geometry/manifolds.hpp"

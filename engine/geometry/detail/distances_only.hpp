#pragma once

#include "engine/geometry/manifold.hpp"

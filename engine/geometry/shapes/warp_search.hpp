#pragma once

#include "engine/geometry/shapes/curves.hpp"

#pragma once

#include "engine/geometry/predictions.hpp"

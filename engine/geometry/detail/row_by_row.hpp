#pragma once

#include "engine/geometry/operations.hpp"

#pragma once

#include "engine/geometry/mean.hpp"

namespace infogeo::geometry {
template <class Real>
using Pole = BasePoint<Real>;
}  // namespace infogeo::geometry

#pragma once

#include <cstdint>

namespace infogeo {

/// What a kernel found of an item. A command writes these values as /status.
enum class Status : std::int32_t {
  fine = 0,
  not_finite = 1,
  asymmetric = 2,
  not_positive = 3,  // singular or indefinite, or a parameter outside its domain
  out_of_range = 4,  // the input is fine, but its result overflows or is not defined
  unnormalised = 5,
  not_tangent = 6,
};

}  // namespace infogeo

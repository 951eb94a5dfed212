#pragma once

#include <fmt/format.h>  // IWYU pragma: export

#include <utility>

#include "kernels/core/error.hpp"  // IWYU pragma: export

namespace infogeo {

/// An InputError with a formatted message.
template <class... Arguments>
InputError input_error(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  return InputError(fmt::format(format, std::forward<Arguments>(arguments)...));
}

}  // namespace infogeo

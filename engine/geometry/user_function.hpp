#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "engine/runtime/runtime.hpp"

namespace infogeo::geometry {

/// Answers some numbers with others. Only the main thread calls it.
using UserFunction = std::function<std::vector<double>(std::span<const double>)>;

/// A user's function: a calling program's, or a program that answers each line of numbers with one.
struct UserFunctionSettings {
  std::string command;
  UserFunction callers;

  bool is_given() const { return callers || !command.empty(); }
  /// Each rank starts its own program. Empty unless one `is_given`. Collective.
  UserFunction open(const Runtime& runtime) const;
};

}  // namespace infogeo::geometry

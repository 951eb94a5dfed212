#pragma once

#include <exception>
#include <functional>
#include <string>

#include "engine/maths/linear_algebra.hpp"
#include "kernels/matrices/rows.hpp"

namespace infogeo {

/// What is wrong with one item, thrown on the way to its message or its /status.
struct ItemFault : std::exception {
  static constexpr int of_result = -1;

  ItemFault(int place, Status found, std::function<std::string()> words)
      : operand(place), status(found), explain(std::move(words)) {}

  int operand;
  Status status;
  /// To follow the item's name. Only the main thread calls it.
  std::function<std::string()> explain;
};

/// One item of a user's array, on the host.
struct Operand {
  Vector values;
  int place = 0;  // among a command's arrays
  double epsilon = 0;

  [[noreturn]] void refuse(Status status, const std::string& why) const {
    throw ItemFault(place, status, [why] { return why; });
  }
  /// The values, if they are finite.
  const Vector& finite() const;
};

/// `why` follows "the result for these items".
[[noreturn]] inline void no_result(const std::string& why) {
  Operand{{}, ItemFault::of_result}.refuse(Status::out_of_range, why);
}

}  // namespace infogeo

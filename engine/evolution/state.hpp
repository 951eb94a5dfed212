#pragma once

#include <map>
#include <string>
#include <vector>

#include "kernels/core/buffer.hpp"

namespace infogeo::evolution {

using StateArrays = std::map<std::string, std::vector<double>>;

/// Copies a search's variables out to named arrays, or back in, so that one list of them serves both ways.
class StateExchange {
 public:
  static StateExchange saving(StateArrays& arrays) { return {&arrays, arrays}; }
  static StateExchange restoring(const StateArrays& arrays) { return {nullptr, arrays}; }

  /// Whether it is restored from a state that was saved without this array.
  bool lacks(const std::string& name) const { return saved_ == nullptr && !stored_.contains(name); }
  /// Restoring throws an InputError if the array is missing or has another length.
  void keep(const std::string& name, std::vector<double>& values) const;
  void keep(const std::string& name, Device& device, const Buffer<double>& values) const;
  /// Whole numbers are exact up to 2^53.
  template <class Number>
  void keep(const std::string& name, Number& number) const {
    std::vector<double> one = {static_cast<double>(number)};
    keep(name, one);
    number = static_cast<Number>(one[0]);
  }

 private:
  StateExchange(StateArrays* saved, const StateArrays& stored) : saved_(saved), stored_(stored) {}

  StateArrays* saved_;
  const StateArrays& stored_;
};

}  // namespace infogeo::evolution

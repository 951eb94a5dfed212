#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/io/source.hpp"

namespace infogeo::evolution {

/// Where a search starts and may go. Each list has an entry for each parameter, but `names` may be empty.
struct SearchSpace {
  static constexpr Index most_parameters = Index{1} << 28;

  std::vector<double> start;
  std::vector<double> sigma;  // the first standard deviation; of the natural logarithm, on a log scale
  std::vector<double> lower;  // -infinity for none
  std::vector<double> upper;
  std::vector<std::uint8_t> is_log;
  std::vector<std::string> names;

  /// Without bounds.
  static SearchSpace around(std::vector<double> start, double sigma);

  Index size() const { return std::ssize(start); }
  bool is_fixed(Index parameter) const { return lower[parameter] == upper[parameter]; }
  /// x0, x1 and so on, if there are no names.
  std::string name_of(Index parameter) const;
  /// Throws an InputError that names the parameter unless the lists are as long as each other, lower <=
  /// upper, the start is finite and within them, sigma is positive and finite, and on a log scale the start
  /// is positive and lower is positive or absent.
  void check() const;
};

/// A space in pieces, any of which may be left out.
struct SpaceSettings {
  std::optional<Index> dim;
  Source parameters;  // a table with a row for each
  Source x0;          // this and the rest: an array, or a number as the label
  Source sigma0;
  Source lower;
  Source upper;

  /// The files or memory that it reads.
  std::vector<Source> sources() const;
};

/// An objective's customary start, for what the user leaves out.
struct SpaceDefaults {
  double start = 0;
  double sigma = 1;
};

/// With both bounds, a start that is left out is the middle of the box if the default lies outside it, and a
/// sigma is a quarter of its width. A resumed search takes what is left out from the `earlier` space.
SearchSpace read_search_space(const SpaceSettings& settings, SpaceDefaults defaults,
                              const SearchSpace* earlier = nullptr);

}  // namespace infogeo::evolution

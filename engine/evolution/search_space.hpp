#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/runtime/settings.hpp"

namespace infogeo::evolution {

/// Where a search starts and may go. Each list has an entry for each parameter, but `names` may be empty.
struct SearchSpace {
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

/// How a command line gives one.
struct SpaceSettings {
  std::optional<Index> dim;
  std::string parameters;  // a table
  std::string x0;          // each a VALUE, an ARRAY or empty
  std::string sigma0;
  std::string lower;
  std::string upper;

  /// All are operational, since a resumed run compares the space itself.
  void declare(SettingList& list);
  /// The files that it names.
  std::vector<std::string> paths() const;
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

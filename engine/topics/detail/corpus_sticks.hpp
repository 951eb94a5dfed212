#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "engine/maths/special.hpp"

namespace infogeo::topics {

/// The topics' weights in the corpus. Stick k is Beta(1 + uses[k], omega + the later uses); the last takes
/// all that is left.
struct CorpusSticks {
  std::vector<double> means;
  std::vector<double> expected_logs;

  CorpusSticks(std::span<const double> uses, double omega) {
    std::vector<double> later(uses.size());
    for (std::size_t k = uses.size() - 1; k > 0; --k) later[k - 1] = later[k] + uses[k];
    double mean_left = 1;
    double log_left = 0;
    for (std::size_t k = 0; k + 1 < uses.size(); ++k) {
      const double a = 1 + uses[k];
      const double b = omega + later[k];
      const double whole = polygamma(0, a + b);
      means.push_back(mean_left * a / (a + b));
      expected_logs.push_back(log_left + polygamma(0, a) - whole);
      mean_left *= b / (a + b);
      log_left += polygamma(0, b) - whole;
    }
    means.push_back(mean_left);
    expected_logs.push_back(log_left);
  }
};

}  // namespace infogeo::topics

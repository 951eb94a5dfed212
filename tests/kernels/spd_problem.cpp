#include "tests/kernels/spd_problem.hpp"

namespace infogeo::test {
namespace {

/// The reference is slow, and skips zeros.
// NOLINTNEXTLINE(misc-no-recursion): one level deep
std::vector<double> interleaved_blocks(const SpdFamily& family, int n, Index item, bool single) {
  const int blocks = n / 10;
  std::vector<double> pair(2 * n * n);
  for (int block = 0; block < blocks; ++block) {
    const auto m = static_cast<int>(ceil_div(n - block, blocks));
    for (int k = 0; const double entry : family.draw_pair(m, item * blocks + block, single)) {
      pair[(k / (m * m) * n + k / m % m * blocks + block) * n + k % m * blocks + block] = entry;
      ++k;
    }
  }
  return pair;
}

}  // namespace

std::vector<SpdFamily> SpdFamily::all(bool single) {
  std::vector<SpdFamily> families = {{"well"},
                                     {"graded", graded},
                                     {"near identity", near_identity},
                                     {"close pair", close_pair},
                                     {"condition 1e3", spread, 1e3},
                                     {"repeated", repeated},
                                     {"clustered", clustered},
                                     {"scale 1e-26", spread, 100, 1e-26},
                                     {"large scale", spread, 100, single ? 1e30 : 1e150}};
  if (!single)
    families.insert(families.begin() + 4, {{"condition 1e12", spread, 1e12}, {"condition 1e8", spread, 1e8}});
  return families;
}

// NOLINTNEXTLINE(misc-no-recursion)
std::vector<double> SpdFamily::draw_pair(int n, Index item, bool single) const {
  if (n > 20) return interleaved_blocks(*this, n, item, single);
  Random random(n, RandomUse::planted_matrices, item, form);
  const double tiny = single ? 1e-3 : 1e-8;
  const int size = n * n;
  std::vector<double> pair(2 * size);
  for (int which = 0; which < 2; ++which) {
    const bool is_change = form == near_identity || (form == close_pair && which == 1);
    std::vector<double> values(n);
    for (int k = 0; k < n; ++k) {
      values[k] = scale * 3 * std::pow(condition, k < 2 && n > 1 ? -k : -random.uniform());
      if (form == repeated || form == clustered)
        values[k] =
            ((k + which) % 2 == 0 ? 0.5 : 2) * (form == repeated ? 1 : 1 + tiny / 100 * random.uniform());
      if (is_change) values[k] = tiny * standard_normal(random);
    }
    plant_spectrum(values, random, &pair[which * size]);
    for (int k = 0; is_change && k < size; ++k)
      pair[which * size + k] += form == close_pair ? pair[k] : static_cast<double>(k % (n + 1) == 0);
  }
  if (form != graded) return pair;
  std::vector<double> units(n);
  for (int k = 0; k < n; ++k) units[k] = std::pow(1e-6, k / std::max(n - 1.0, 1.0));
  shuffle(units, random);
  for (int k = 0; k < 2 * size; ++k) pair[k] *= units[k % size / n] * units[k % n];
  return pair;
}

}  // namespace infogeo::test

#include "engine/geometry/search/hashes.hpp"

#include <algorithm>

#include "engine/maths/decompositions.hpp"
#include "kernels/matrices/planted.hpp"

namespace infogeo::geometry {

HashFunctions HashFunctions::draw(bool are_signs, Index tables, Index chart_size, double radius, Index seed) {
  radius = std::max(radius, 1e-30);
  HashFunctions hashes{.are_signs = are_signs, .tables = tables, .width = 4 * radius / 65536};
  for (Index table = 0; table < tables; ++table) {
    Random random(seed, RandomUse::hash_directions, table);
    // Each direction is uniform, and those of a group are at right angles, so that they tell more.
    for (Index drawn = 0; drawn < hashes.per_table(); drawn += chart_size) {
      Matrix normal(chart_size, std::min(chart_size, hashes.per_table() - drawn));
      for (double& value : normal.reshaped()) value = standard_normal(random);
      const Matrix group = singular_system(normal).polar();
      hashes.directions.insert(hashes.directions.end(), group.data(), group.data() + group.size());
    }
    for (int j = 0; j < hashes.per_table(); ++j)
      hashes.offsets.push_back(are_signs ? 0 : radius * (1 + 2 * random.uniform()));
  }
  return hashes;
}

template <class Real>
HashCode HashFunctions::code_of(Index table, const Real* projections) const {
  HashCode code{};
  for (int j = 0; j < per_table(); ++j) {
    if (are_signs) {
      code[j % words] |= projections[j] >= 0 ? 0x8000 >> (j / words) : 0;
    } else {
      const double cell = (projections[j] + offsets[table * words + j]) / width;
      code[j] = static_cast<std::uint16_t>(cell > 0 ? std::min(cell, 65535.0) : 0);
    }
  }
  return code;
}

template HashCode HashFunctions::code_of(Index, const float*) const;
template HashCode HashFunctions::code_of(Index, const double*) const;

double HashFunctions::threshold_at(Index table, int level, const HashCode& code) const {
  if (are_signs) return 0;
  const int bit = 15 - level / words;
  return ((code[level % words] >> bit | 1) << bit) * width - offsets[table * words + level % words];
}

}  // namespace infogeo::geometry

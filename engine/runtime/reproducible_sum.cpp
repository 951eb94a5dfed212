#include "engine/runtime/reproducible_sum.hpp"

#include <bit>
#include <cmath>

namespace infogeo {
namespace {

constexpr int bin_bits = 32;
constexpr int lowest_exponent = -1074;
constexpr std::int64_t not_finite_bin = 1000;

}  // namespace

void ReproducibleSums::raise(Index sum, std::int64_t top) {
  const std::int64_t rise = top - tops_[sum];
  if (rise <= 0) return;
  tops_[sum] = top;
  std::int64_t* bins = &bins_[sum * bins_kept];
  for (int k = bins_kept - 1; k >= 0; --k) bins[k] = k >= rise ? bins[k - rise] : 0;
}

void ReproducibleSums::add(Index sum, double term) {
  if (!std::isfinite(term)) return raise(sum, not_finite_bin);
  constexpr std::uint64_t hidden_bit = std::uint64_t{1} << 52U;
  const auto bits = std::bit_cast<std::uint64_t>(std::abs(term));
  const bool normal = bits >= hidden_bit;
  const auto position = static_cast<int>(bits / hidden_bit) - (normal ? 1 : 0);  // of the lowest bit
  const __uint128_t digits = __uint128_t{bits % hidden_bit + (normal ? hidden_bit : 0)}
                             << (position % bin_bits);
  const int first_bin = position / bin_bits;
  raise(sum, first_bin + 2);
  for (int k = 0; k < 3; ++k) {
    const std::int64_t depth = tops_[sum] - first_bin - k;
    const std::int64_t part = static_cast<std::uint32_t>(digits >> (k * bin_bits));
    if (depth < bins_kept) bins_[sum * bins_kept + depth] += term < 0 ? -part : part;
  }
}

std::vector<double> ReproducibleSums::totals(const Ranks& ranks) {
  std::vector<std::int64_t> tops = tops_;
  ranks.max(tops);
  for (Index sum = 0; sum < std::ssize(tops); ++sum) raise(sum, tops[sum]);
  ranks.sum(bins_);

  std::vector<double> totals(tops.size(), NAN);
  for (Index sum = 0; sum < std::ssize(tops); ++sum) {
    if (tops[sum] == not_finite_bin) continue;
    long double total = 0;
    for (int k = 0; k < bins_kept; ++k)
      total = total * 0x1p32L + static_cast<long double>(bins_[sum * bins_kept + k]);
    totals[sum] = static_cast<double>(
        std::ldexp(total, static_cast<int>(tops[sum] - bins_kept + 1) * bin_bits + lowest_exponent));
  }
  return totals;
}

}  // namespace infogeo

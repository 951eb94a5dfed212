#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "engine/io/hdf5.hpp"

namespace infogeo {

/// The checksum of HDF5's Fletcher32 filter, over an even number of bytes. The library's own loop is scalar,
/// and took a fifth of the time of a large checkpoint.
inline std::uint32_t fletcher32(std::span<const std::byte> bytes) {
  constexpr std::size_t lanes = 16;
  constexpr std::size_t most_rounds = 256;  // before a lane's 32 bits could overflow
  constexpr std::uint64_t modulus = 65535;
  // As in HDF5, a sum is 0 only if every word is; other multiples of the modulus are the modulus.
  const auto reduce = [](std::uint64_t sum) { return sum == 0 ? 0 : (sum - 1) % modulus + 1; };

  std::uint64_t sum = 0;
  std::uint64_t sum_of_sums = 0;
  while (const std::size_t rounds = std::min(bytes.size() / (2 * lanes), most_rounds)) {
    std::uint32_t sums[lanes] = {};
    std::uint32_t sums_of_sums[lanes] = {};
    for (std::size_t round = 0; round < rounds; ++round, bytes = bytes.subspan(2 * lanes)) {
      std::uint16_t words[lanes];
      std::memcpy(words, bytes.data(), sizeof words);
#pragma omp simd
      for (std::size_t lane = 0; lane < lanes; ++lane) sums_of_sums[lane] += sums[lane] += words[lane];
    }
    sum_of_sums += rounds * lanes * sum;
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      sum += sums[lane];
      sum_of_sums += lanes * sums_of_sums[lane] - lane * sums[lane];
    }
    sum = reduce(sum);
    sum_of_sums = reduce(sum_of_sums);
  }
  for (; bytes.size() >= 2; bytes = bytes.subspan(2)) {
    std::uint16_t word = 0;
    std::memcpy(&word, bytes.data(), sizeof word);
    sum_of_sums += sum += word;
  }
  // HDF5 reads the words big-endian, and swapping a word's bytes multiplies it by 256 in this modulus.
  static_assert(std::endian::native == std::endian::little);
  return static_cast<std::uint32_t>(reduce(256 * sum_of_sums) << 16U | reduce(256 * sum));
}

/// Reads a dataset whose chunks are whole rows with only a checksum, as in our own files. It checks them
/// several times faster than HDF5 does, and while another thread has the library.
class CheckedChunks {
 public:
  CheckedChunks() = default;
  /// `extents` are the dataset's. The caller holds the turn.
  CheckedChunks(std::int64_t dataset, std::int64_t memory_type, const Shape& extents);

  /// Rows `first` on. False if the dataset is of another kind, or anything is unusual or wrong: that is for
  /// HDF5 to read or to name.
  bool read(std::int64_t dataset, Index first, Index count, std::byte* values);

 private:
  bool load(std::int64_t dataset, Index first);

  std::size_t axes_ = 0;
  Index chunk_rows_ = 0;
  Index row_bytes_ = 0;
  Index loaded_ = -1;  // the first row of `chunk_`
  std::vector<std::byte> chunk_;
};

}  // namespace infogeo

#pragma once

#include "engine/networks/source.hpp"

namespace infogeo::networks {

/// A value's term in a fingerprint, which is a sum and so the same on any number of ranks.
constexpr std::uint64_t mixed(std::uint64_t bits, std::uint64_t place) {
  bits = (bits ^ (bits >> 31U)) * 0x9e3779b97f4a7c15U + place;
  return (bits ^ (bits >> 29U)) * (2 * place + 0xd6e8feb86659fd93U);
}

struct Survey {
  Encoding encoding;
  std::int64_t fingerprint = 0;  // of every value and label, whatever their file's format
};

/// Reads the training examples once, to check them and to choose their encoding. Collective.
Survey survey_examples(const ExampleSource& source, Likelihood likelihood, FeatureScaling scaling,
                       const Ranks& ranks);

}  // namespace infogeo::networks

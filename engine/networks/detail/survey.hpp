#pragma once

#include "engine/networks/detail/source.hpp"

namespace infogeo::networks {

struct Survey {
  Encoding encoding;
  std::int64_t fingerprint = 0;  // of every value and label, whatever their file's format
};

/// Reads the training examples once, to check them and to choose their encoding. `scaling` is as the flag.
/// Collective.
Survey survey_examples(const ExampleSource& source, Likelihood likelihood, const std::string& scaling,
                       const Ranks& ranks);

}  // namespace infogeo::networks

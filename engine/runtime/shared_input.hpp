#pragma once

#include <string>

#include "engine/io/source.hpp"
#include "engine/runtime/ranks.hpp"

namespace infogeo {

/// A hash of a file's size and of samples of its bytes.
std::int64_t sampled_hash(const std::string& path);

/// Collective. Throws unless every rank can read `source` and finds the same file there, as a stale copy on
/// one node's disk would not be. It compares the size and samples of the bytes.
void require_same_on_all_ranks(const Ranks& ranks, const Source& source);

}  // namespace infogeo

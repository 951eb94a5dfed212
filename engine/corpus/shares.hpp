#pragma once

// How ranks divide an import. They read in waves: a wave is a stretch of the inputs, cut into a share for
// each rank, of which the root has the first.

#include "engine/corpus/import.hpp"

namespace infogeo {

/// Between two shares: before an input, or at the first page of a dump that starts beyond a point.
struct Cut {
  Index input = 0;
  std::optional<SeekPoint> point;
};

/// Where each share of the wave that begins at `bookmark` in `input` ends. There are fewer shares than ranks
/// if the inputs cannot be cut so often.
std::vector<Cut> plan_wave(const ImportSettings& settings, Index input, const Bookmark& bookmark, int ranks,
                           Index most_plain_bytes = Index{1} << 30);

}  // namespace infogeo

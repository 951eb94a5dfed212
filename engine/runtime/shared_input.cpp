#include "engine/runtime/shared_input.hpp"

#include <algorithm>
#include <fstream>

#include "engine/io/errors.hpp"
#include "engine/io/input_path.hpp"

namespace infogeo {

std::int64_t sampled_hash(const std::string& path) {
  constexpr Index samples = 16;
  constexpr Index sample_bytes = 8192;
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  const Index size = std::max<Index>(file.tellg(), 0);
  std::string bytes = std::to_string(size);
  for (Index sample = 0; sample < samples; ++sample) {
    const Range piece = Range{0, size}.piece(sample, samples);
    std::string part(std::min(piece.size(), sample_bytes), '\0');
    file.seekg(piece.first).read(part.data(), std::ssize(part));
    bytes += part;
  }
  return static_cast<std::int64_t>(std::hash<std::string>()(bytes));
}

void require_same_on_all_ranks(const Ranks& ranks, const Source& source) {
  if (ranks.size() == 1) return;
  if (source.is_memory()) {
    const auto hash = static_cast<std::int64_t>(std::hash<std::string>()(source.sample()));
    if (const std::optional<int> rank = ranks.first_to_differ(hash)) {
      throw input_error(
          "rank {} has another {} than rank 0\nEach rank gives all of it, and takes its own share. For data "
          "that differ, let each rank work alone.",
          *rank, source);
    }
    return;
  }
  ranks.on_each([&] { require_readable_file(source); });
  if (const std::optional<int> rank = ranks.first_to_differ(sampled_hash(source.path()))) {
    throw input_error("rank {} finds another file at {} than rank 0 does\nEvery rank needs the same copy.",
                      *rank, source);
  }
}

}  // namespace infogeo

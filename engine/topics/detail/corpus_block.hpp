#pragma once

#include <optional>

#include "engine/corpus/corpus.hpp"
#include "engine/runtime/ranks.hpp"
#include "kernels/core/buffer.hpp"

namespace infogeo::topics {

/// Consecutive documents of a corpus, in the host's memory or a device's.
class CorpusBlock {
 public:
  CorpusBlock(const Corpus& corpus, Range documents)
      : documents_(documents), set_(corpus.read(documents.first, documents.last)) {}

  Range documents() const { return documents_; }

  /// By its number in the corpus.
  Document operator[](Index d) const {
    const Index first = set_.offsets[d - documents_.first];
    const auto length = static_cast<std::size_t>(set_.offsets[d - documents_.first + 1] - first);
    return {{words_ + first, length}, {counts_ + first, length}};
  }

  /// The host keeps the documents' lengths alone.
  void move_to(Device& device) {
    const Index entries = set_.offsets.back();
    std::int32_t* moved = on_device_.emplace(device, 2 * entries).view().data;
    device.write(moved, words_, entries * sizeof *words_);
    device.write(moved + entries, counts_, entries * sizeof *counts_);
    words_ = moved;
    counts_ = moved + entries;
    set_ = {std::move(set_.offsets)};
  }

 private:
  Range documents_;
  DocumentSet set_;
  std::optional<Buffer<std::int32_t>> on_device_;
  const std::int32_t* words_ = set_.words.data();
  const std::int32_t* counts_ = set_.counts.data();
};

}  // namespace infogeo::topics

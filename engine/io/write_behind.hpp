#pragma once

#include "engine/io/output_file.hpp"

namespace infogeo {

/// Sends a growing draft to the disk while it is written, and frees the pages that have arrived. The last
/// sync then has little to do, and a large result neither evicts the inputs nor needs fresh memory.
class WriteBehind {
 public:
  /// The draft must exist.
  explicit WriteBehind(const OutputFile& output);

  /// Says that about this much more has been written.
  void note(Index bytes);

 private:
  void sync(Index first, Index last, unsigned flags) const;

  std::string name_;
  Descriptor file_;
  Index unsent_ = 0;
  Index sent_ = 0;
  Index freed_ = 0;
};

}  // namespace infogeo

#pragma once

// What the root and the other ranks of an import tell each other. The root asks, and they only answer.

#include "engine/corpus/shares.hpp"

namespace infogeo {

/// The first byte of a message from the root.
enum class ShareRequest : char {
  read,    // a ShareOrder follows, and replaces any earlier one
  report,  // is answered by a ShareReport, or by nothing while the rank is at work
  frames,  // is answered by the next of its spool's frames, or by nothing after the last
  leave
};

struct ShareOrder {
  std::vector<std::string> inputs;
  std::optional<SeekPoint> entry;  // into the first input
  std::optional<SeekPoint> exit;   // from the last
  std::string format;
  std::string format_settings;  // the root's, which may come from a checkpoint that only it sees
  Index named_terms = 0;
  std::string scratch;  // a free name for a nameless file
  WordRules rules;

  std::string packed() const;
  static ShareOrder unpacked(std::string_view bytes);
};

struct ShareReport {
  /// Those of its first input count from where the rank entered it.
  std::optional<Bookmark> entered_at;
  std::optional<Bookmark> left_at;
  Index documents = 0;
  Index skipped = 0;
  std::string failure;
  std::vector<Findings> findings;  // of the inputs that it read to their end
  std::vector<Index> hashes;       // of all its inputs

  std::string packed() const;
  static ShareReport unpacked(std::string_view bytes);
};

}  // namespace infogeo

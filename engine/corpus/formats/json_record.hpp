#pragma once

#include <atomic>

#include "engine/corpus/formats/columns.hpp"

namespace infogeo {

/// The text of a JSON object, and the line on which it starts.
struct JsonRecord {
  std::string text;
  Index line = 0;
};

/// Which notes some record has had.
using NotesSeen = std::array<std::atomic<bool>, note_names.size()>;

/// Chooses the keys by a file's `first` records. A record may have notes that those lack.
RecordParser json_parser(const std::vector<JsonRecord>& first, const LineReader& lines, Reading& reading,
                         const std::shared_ptr<NotesSeen>& seen);

}  // namespace infogeo

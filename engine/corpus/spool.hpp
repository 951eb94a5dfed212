#pragma once

#include <cstring>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/io/descriptor.hpp"
#include "kernels/core/view.hpp"

namespace infogeo {

/// A file of checksummed frames that only grows. It goes with this object, unless it holds a checkpoint.
class Spool {
 public:
  enum class Kind : Index { documents, terms, triples, checkpoint, sequences, pairs };
  enum class Use { nameless, fresh, resumed, inspected };  // the last only finds the checkpoint
  struct Frame {
    Kind kind;
    Index segment;
    Index owner;
    Index offset = 0;
    Index size = 0;
    Index checksum = 0;
  };

  /// A resumed one is cut back to its last checkpoint. A file that is no spool is never replaced.
  Spool(std::filesystem::path path, Use use);
  Spool(const Spool&) = delete;
  Spool& operator=(const Spool&) = delete;
  ~Spool();

  const std::vector<Frame>& frames() const { return frames_; }
  Index next_segment() const { return frames_.empty() ? 0 : frames_.back().segment + 1; }
  void append(Frame frame, std::string_view bytes);
  /// Several threads may call it at once.
  std::string read(const Frame& frame) const;

  /// Makes all so far durable.
  void save_checkpoint(std::string_view state);
  /// The state that was last saved, in this run or in the one that it resumes.
  const std::optional<std::string>& checkpoint() const { return checkpoint_; }
  void discard() { checkpoint_.reset(); }

 private:
  void find_frames();
  std::string read_at(Index offset, Index size) const;
  void write(std::string_view bytes);
  void check(bool succeeded) const;

  std::filesystem::path path_;
  bool has_name_;
  Descriptor file_;
  Index size_ = 0;
  std::vector<Frame> frames_;
  std::optional<std::string> checkpoint_;
};

// A frame's content: plain values, and texts after their lengths.

template <class T>
void pack(std::string& bytes, const T& value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}
template <class T>
T unpack(std::string_view& bytes) {
  T value{};
  if (bytes.size() < sizeof value) {
    bytes = {};
    return value;
  }
  std::memcpy(static_cast<void*>(&value), bytes.data(), sizeof value);
  bytes.remove_prefix(sizeof value);
  return value;
}
inline void pack_text(std::string& bytes, std::string_view text) {
  pack(bytes, static_cast<std::uint32_t>(text.size()));
  bytes += text;
}
inline std::string_view unpack_text(std::string_view& bytes) {
  const auto size = unpack<std::uint32_t>(bytes);
  const std::string_view text = bytes.substr(0, size);
  bytes.remove_prefix(text.size());
  return text;
}
template <class T>
std::string_view bytes_of(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

}  // namespace infogeo

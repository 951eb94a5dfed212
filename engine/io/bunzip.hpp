#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/io/background.hpp"
#include "engine/io/byte_source.hpp"

namespace infogeo {

/// Undoes bzip2 on several threads. Its blocks are independent and begin with a 48-bit mark, at any bit, so
/// each can be found without decoding and given to libbz2 as a stream of its own.
class Bunzip {
 public:
  /// `read` appends the next bytes of the file, and returns false at its end.
  Bunzip(std::string name, std::function<bool(std::string&)> read, int threads);

  /// Appends a block. Returns false at the end.
  bool append_to(std::string& bytes);

  SeekPoint point_before(Index byte) const;
  /// `read` must then go on from the byte that holds the point's bit.
  void jump(const SeekPoint& point);

 private:
  /// A block, or a stream's end.
  struct Piece {
    Index first_bit = 0;
    Index last_bit = 0;
    std::uint32_t checksum = 0;
    bool ends_stream = false;
  };

  bool has_bits(Index end);
  std::uint64_t bits(Index first, int count) const;
  std::optional<Index> next_mark(Index from);
  const char* find_pieces();
  void start_decoding(const Piece& block);
  std::string take_text(Piece block);
  [[noreturn]] void fail(const char* reason) const;

  std::string name_;
  std::function<bool(std::string&)> read_;
  std::string input_;
  Index input_start_ = 0;  // in bytes of the file
  Index next_bit_ = 0;
  bool in_stream_ = false;
  std::deque<Piece> pieces_;  // found, and not yet delivered
  std::deque<SeekPoint> recent_;
  Index delivered_ = 0;
  std::uint32_t checksum_ = 0;                      // of the stream's blocks so far
  OrderedTasks<std::optional<std::string>> texts_;  // of the blocks among the pieces
};

}  // namespace infogeo

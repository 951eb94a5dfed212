#pragma once

#include <memory>
#include <string>

#include "kernels/core/view.hpp"

struct archive;

namespace infogeo {

class Bunzip;

/// Where reading can start again.
struct SeekPoint {
  Index byte = 0;  // of the content
  Index bit = 0;   // of the file
  Index checksum = 0;
};

/// The bytes of a file or pipe ("-" is standard input), plain or compressed with gzip, bzip2, xz or zstd.
class ByteSource {
 public:
  /// The threads serve bzip2 alone.
  explicit ByteSource(const std::string& path, int threads = 1);
  ByteSource(const ByteSource&) = delete;
  ByteSource& operator=(const ByteSource&) = delete;
  ~ByteSource();

  const std::string& name() const { return name_; }

  /// Appends the next bytes. Returns false at the end; throws if the data is cut short or corrupt.
  bool append_to(std::string& bytes);

  /// At or before a byte that was delivered lately. For gzip, xz and zstd it is the start.
  SeekPoint point_before(Index byte) const;
  bool is_compressed() const;
  /// A point that needs no reading of what comes before: that very byte of a plain file, or the next stream
  /// of a bzip2 file if one starts soon. The content's bytes then count from anywhere.
  std::optional<SeekPoint> entry_after(Index file_byte) const;
  /// Not in a pipe.
  void jump(const SeekPoint& point);

 private:
  class Gunzip;

  /// Notes the end, and throws on a failure.
  void check(int archive_status);

  std::string name_;
  std::unique_ptr<Gunzip> file_;
  std::unique_ptr<archive, int (*)(archive*)> archive_;
  std::unique_ptr<Bunzip> bunzip_;
  bool has_jumped_ = false;
  bool ended_ = false;
  Index delivered_ = 0;
};

}  // namespace infogeo

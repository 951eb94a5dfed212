#include "engine/io/byte_source.hpp"

#include <archive.h>
#include <zlib.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <utility>

#include "engine/io/bunzip.hpp"
#include "engine/io/errors.hpp"
#include "engine/io/input_path.hpp"

namespace infogeo {

/// Undoes gzip, and passes other data through. libarchive does not verify gzip's checksum, and zlib's gzread
/// takes a damaged second member for the end of the file.
class ByteSource::Gunzip {
 public:
  explicit Gunzip(const std::string& path)
      : file_(path == "-" ? stdin : std::fopen(path.c_str(), "rbe"),
              [](FILE* file) { return file == stdin ? 0 : std::fclose(file); }) {
    if (!file_) throw input_error("cannot read {}: {}", path, std::strerror(errno));
    if (inflateInit2(&stream_, 16 + MAX_WBITS) != Z_OK) throw std::bad_alloc();
    is_gzip_ = refill() && stream_.avail_in >= 2 && input_[0] == 0x1F && input_[1] == 0x8B;
  }
  Gunzip(const Gunzip&) = delete;
  Gunzip& operator=(const Gunzip&) = delete;
  ~Gunzip() { inflateEnd(&stream_); }

  /// A callback of libarchive. Returns the size of the next block, 0 at the end, or -1.
  la_ssize_t read(const void** block) {
    unsigned size = 0;
    while (size == 0 && failure_.empty() && (refill() || inside_member_)) {
      *block = is_gzip_ ? output_.data() : stream_.next_in;
      size = is_gzip_ ? inflate_some() : std::exchange(stream_.avail_in, 0);
    }
    delivered_ += size;
    return failure_.empty() ? static_cast<la_ssize_t>(size) : -1;
  }

  const std::string& failure() const { return failure_; }
  std::int64_t delivered() const { return delivered_; }
  std::int64_t consumed() const { return consumed_; }
  bool is_gzip() const { return is_gzip_; }
  /// Before the first read. Text may begin with "BZh" too, but not with a mark after it.
  bool is_bzip2() const {
    const std::string_view head(reinterpret_cast<const char*>(input_.data()), 10);
    return head.starts_with("BZh") && (head.substr(4) == "1AY&SY" || head.substr(4) == "\x17rE8P\x90");
  }

  bool append_to(std::string& bytes, const std::string& name) {
    const void* block = nullptr;
    const la_ssize_t size = read(&block);
    if (size < 0) throw input_error("cannot read {}: {}", name, failure_);
    if (size > 0) bytes.append(static_cast<const char*>(block), size);
    return size > 0;
  }
  void seek(Index byte) {
    if (fseeko(file_.get(), byte, SEEK_SET) != 0) failure_ = std::strerror(errno);
    stream_.avail_in = 0;
    consumed_ = byte;
  }

 private:
  bool refill() {
    if (stream_.avail_in == 0 && std::feof(file_.get()) == 0) {
      stream_.next_in = input_.data();
      stream_.avail_in = std::fread(input_.data(), 1, input_.size(), file_.get());
      consumed_ += stream_.avail_in;
      if (std::ferror(file_.get()) != 0) failure_ = std::strerror(errno);
    }
    return stream_.avail_in > 0;
  }

  unsigned inflate_some() {
    stream_.next_out = output_.data();
    stream_.avail_out = output_.size();
    const int status = inflate(&stream_, Z_NO_FLUSH);
    inside_member_ = status != Z_STREAM_END;
    if (status == Z_STREAM_END) {
      inflateReset(&stream_);
    } else if (status != Z_OK) {
      failure_ = stream_.msg != nullptr ? stream_.msg : "unexpected end of file";
    }
    return output_.size() - stream_.avail_out;
  }

  std::unique_ptr<FILE, int (*)(FILE*)> file_;
  std::array<unsigned char, 1U << 16U> input_{};
  std::array<unsigned char, 1U << 16U> output_{};
  z_stream stream_{};
  bool is_gzip_ = false;
  bool inside_member_ = false;
  std::int64_t delivered_ = 0;
  std::int64_t consumed_ = 0;
  std::string failure_;
};

ByteSource::ByteSource(const std::string& path, int threads)
    : name_(path == "-" ? "standard input" : path), archive_(archive_read_new(), archive_read_free) {
  if (path != "-") require_readable_file(path);
  file_ = std::make_unique<Gunzip>(path);
  if (file_->is_bzip2()) {
    bunzip_ = std::make_unique<Bunzip>(
        name_, [this](std::string& bytes) { return file_->append_to(bytes, name_); }, threads);
    return;
  }
  archive_read_support_filter_xz(archive_.get());
  archive_read_support_filter_zstd(archive_.get());
  archive_read_support_format_raw(archive_.get());
  archive_read_support_format_empty(archive_.get());
  const auto read = [](archive*, void* file, const void** block) {
    return static_cast<Gunzip*>(file)->read(block);
  };
  check(archive_read_open(archive_.get(), file_.get(), nullptr, read, nullptr));
  archive_entry* entry = nullptr;
  check(archive_read_next_header(archive_.get(), &entry));
}

ByteSource::~ByteSource() = default;

bool ByteSource::append_to(std::string& bytes) {
  if (ended_) return false;
  const Index before = std::ssize(bytes);
  if (bunzip_ || has_jumped_) {
    ended_ = bunzip_ ? !bunzip_->append_to(bytes) : !file_->append_to(bytes, name_);
  } else {
    const void* block = nullptr;
    std::size_t size = 0;
    la_int64_t offset = 0;
    check(archive_read_data_block(archive_.get(), &block, &size, &offset));
    if (!ended_) bytes.append(static_cast<const char*>(block), size);
  }
  delivered_ += std::ssize(bytes) - before;
  if (delivered_ > Index{1} << 27 && delivered_ > 900 * file_->consumed())
    throw input_error(
        "{} unpacks to more than 900 times its size, as real data does not\nIf it is sound, unpack it first.",
        name_);
  return !ended_;
}

SeekPoint ByteSource::point_before(Index byte) const {
  if (bunzip_) return bunzip_->point_before(byte);
  return is_compressed() ? SeekPoint{} : SeekPoint{byte, 8 * byte};
}

bool ByteSource::is_compressed() const {
  return bunzip_ || file_->is_gzip() || archive_filter_count(archive_.get()) > 1;
}

std::optional<SeekPoint> ByteSource::entry_after(Index file_byte) const {
  if (!is_compressed()) return SeekPoint{file_byte, 8 * file_byte};
  if (!bunzip_) return std::nullopt;
  constexpr std::size_t farthest = 1U << 24U;
  Gunzip file(name_);
  std::string bytes;
  for (file.seek(file_byte); bytes.size() < farthest;) {
    const std::size_t searched = bytes.size() - std::min<std::size_t>(bytes.size(), 5);
    if (!file.append_to(bytes, name_)) break;
    for (auto at = bytes.find("1AY&SY", searched); at != std::string::npos;
         at = bytes.find("1AY&SY", at + 1)) {
      if (at >= 4 && bytes.compare(at - 4, 3, "BZh") == 0)
        return SeekPoint{0, 8 * (file_byte + static_cast<Index>(at))};
    }
  }
  return std::nullopt;
}

void ByteSource::jump(const SeekPoint& point) {
  file_->seek(point.bit / 8);
  if (bunzip_) bunzip_->jump(point);
  has_jumped_ = true;
  ended_ = false;
  delivered_ = point.byte;
}

void ByteSource::check(int archive_status) {
  ended_ = archive_status == ARCHIVE_EOF;
  std::string reason = file_->failure();
  if (reason.empty() && !ended_ && archive_status != ARCHIVE_OK) {
    const char* text = archive_error_string(archive_.get());
    reason = text != nullptr ? text : "its compressed data is not valid";
  }
  if (reason.empty() && ended_ && archive_filter_bytes(archive_.get(), -1) < file_->delivered()) {
    reason = "other bytes follow its compressed data";
  }
  if (!reason.empty())
    throw input_error("cannot read {}: {}\nThe file is cut short or damaged.", name_, reason);
}

}  // namespace infogeo

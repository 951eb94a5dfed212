#include "engine/corpus/spool.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <cerrno>

#include "engine/io/checksum.hpp"
#include "engine/io/errors.hpp"

namespace infogeo {
namespace {

constexpr std::string_view spool_signature = "infogeo-import 2\n";

/// A spool of version 1 is continued as one of version 2.
bool starts_a_spool(std::string_view head) {
  return spool_signature.starts_with(head) || head == "infogeo-import 1\n";
}

/// Covers the frame's other fields as well as its bytes.
Index checksum_of_frame(Spool::Frame frame, std::string_view bytes) {
  frame.checksum = 0;
  std::string header;
  pack(header, frame);
  return crc_of(bytes, crc_of(header));
}

/// Without a path, it is in memory.
int open_spool(const std::filesystem::path& path, Spool::Use use) {
  if (path.empty()) return memfd_create("infogeo-spool", MFD_CLOEXEC);
  const int access = use == Spool::Use::inspected ? O_RDONLY : O_RDWR | O_CREAT;
  return open(path.c_str(), access | O_CLOEXEC | O_NOFOLLOW, 0666);
}

}  // namespace

Spool::Spool(std::filesystem::path path, Use use)
    : path_(std::move(path)),
      has_name_(use == Use::fresh || use == Use::resumed),
      file_(open_spool(path_, use)) {
  if (use == Use::inspected) {
    size_ = std::ssize(spool_signature);
    if (file_.is_open() && starts_a_spool(read_at(0, size_))) find_frames();
    return;
  }
  check(file_.is_open());
  if (!has_name_) unlink(path_.c_str());
  if (!starts_a_spool(read_at(0, std::ssize(spool_signature))))
    throw input_error(
        "{} is in the way, and is no checkpoint of this release's\nMove it, or give {} another name.",
        path_.string(), key("output"));
  write(spool_signature);
  if (use == Use::resumed) find_frames();
  for (const Frame& frame : frames_) read(frame);  // damage must show before more work is added
  check(ftruncate(file_.get(), size_) == 0);
}

Spool::~Spool() {
  if (has_name_ && !checkpoint_) unlink(path_.c_str());
}

void Spool::check(bool succeeded) const {
  if (!succeeded) throw Error(fmt::format("cannot write {}: {}", path_.string(), std::strerror(errno)));
}

void Spool::find_frames() {
  const auto end = static_cast<Index>(std::filesystem::file_size(path_));
  constexpr auto header_size = static_cast<Index>(sizeof(Frame));
  std::size_t kept = 0;
  for (Index at = size_; at + header_size <= end;) {
    const std::string header = read_at(at, header_size);
    std::string_view view = header;
    const auto frame = unpack<Frame>(view);
    if (frame.offset != at + header_size || frame.size < 0 || frame.size > end - frame.offset)
      break;  // torn by a kill
    frames_.push_back(frame);
    at = frame.offset + frame.size;
    if (frame.kind != Kind::checkpoint) continue;
    std::string state = read_at(frame.offset, frame.size);
    if (checksum_of_frame(frame, state) != frame.checksum) break;
    checkpoint_ = std::move(state);
    kept = frames_.size();
    size_ = at;
  }
  frames_.resize(kept);
}

std::string Spool::read_at(Index offset, Index size) const {
  std::string bytes(size, '\0');
  Index done = 0;
  for (ssize_t count = 1; done < size && count > 0; done += count) {
    count = pread(file_.get(), &bytes[done], size - done, offset + done);
    if (count < 0) throw Error(fmt::format("cannot read {}: {}", path_.string(), std::strerror(errno)));
  }
  bytes.resize(done);
  return bytes;
}

std::string Spool::read(const Frame& frame) const {
  std::string bytes = read_at(frame.offset, frame.size);
  if (checksum_of_frame(frame, bytes) != frame.checksum)
    throw input_error("{} is damaged at byte {}\nRemove it, and import again.", path_.string(), frame.offset);
  return bytes;
}

void Spool::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = pwrite(file_.get(), bytes.data(), bytes.size(), size_);
    check(count > 0);
    bytes.remove_prefix(count);
    size_ += count;
  }
}

void Spool::append(Frame frame, std::string_view bytes) {
  frame.offset = size_ + static_cast<Index>(sizeof frame);
  frame.size = std::ssize(bytes);
  frame.checksum = checksum_of_frame(frame, bytes);
  std::string header;
  pack(header, frame);
  write(header);
  write(bytes);
  frames_.push_back(frame);
}

void Spool::save_checkpoint(std::string_view state) {
  check(fsync(file_.get()) == 0);
  append({Kind::checkpoint, frames_.empty() ? 0 : frames_.back().segment, 0}, state);
  check(fsync(file_.get()) == 0);
  checkpoint_ = state;
}

}  // namespace infogeo

#include "engine/io/write_behind.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <cerrno>
#include <cstring>

#include "kernels/core/error.hpp"

namespace infogeo {

WriteBehind::WriteBehind(const OutputFile& output)
    : name_(output.name()), file_(open(output.draft().c_str(), O_WRONLY | O_CLOEXEC)) {
  if (!file_.is_open()) throw Error(fmt::format("cannot write {}: {}", name_, std::strerror(errno)));
}

void WriteBehind::note(Index bytes) {
  constexpr Index step = Index{8} << 20;
  constexpr Index in_flight = 8 * step;
  unsent_ += bytes;
  if (unsent_ < step) return;
  unsent_ = 0;
  const Index end = lseek(file_.get(), 0, SEEK_END) / step * step;  // not the page that is still being filled
  if (end <= sent_) return;
  sync(sent_, end, SYNC_FILE_RANGE_WRITE);
  sent_ = end;
  const Index arrived = sent_ - in_flight;
  if (arrived <= freed_) return;
  sync(freed_, arrived, SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER);
  posix_fadvise(file_.get(), freed_, arrived - freed_, POSIX_FADV_DONTNEED);
  freed_ = arrived;
}

void WriteBehind::sync(Index first, Index last, unsigned flags) const {
  if (sync_file_range(file_.get(), first, last - first, flags) == 0) return;
  // A system without the call loses only speed. A failed write is reported once, so the last sync would miss
  // it.
  if (errno == ENOSYS || errno == EINVAL || errno == ESPIPE || errno == EOPNOTSUPP || errno == EPERM) return;
  throw Error(fmt::format("cannot write {}: {}", name_, std::strerror(errno)));
}

}  // namespace infogeo

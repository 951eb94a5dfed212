// Arrays whose values lie one after another, in a file or in memory.

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "engine/io/array/detail/stored_array.hpp"
#include "engine/io/descriptor.hpp"
#include "engine/io/errors.hpp"

namespace infogeo::arrays {
namespace {

/// A box as stretches of consecutive bytes, all of one length.
class Runs {
 public:
  Runs(const ArrayInfo& array, const Box& box) : length_(array.type.bytes) {
    const Shape shape = array.stored_shape();
    Index stride = array.type.bytes;
    for (auto axis = shape.size(); axis-- > 0; stride *= shape[axis]) {
      offset_ += box.start[axis] * stride;
      if (stride == length_) {
        length_ *= box.count[axis];
      } else {
        axes_.push_back({box.count[axis], stride, 0});
      }
    }
    done_ = product(box.count) == 0;
  }

  bool done() const { return done_; }
  Index offset() const { return offset_; }
  Index length() const { return length_; }

  void advance() {
    for (Axis& axis : axes_) {
      offset_ += axis.stride;
      if (++axis.place < axis.count) return;
      offset_ -= std::exchange(axis.place, 0) * axis.stride;
    }
    done_ = true;
  }

 private:
  struct Axis {
    Index count;
    Index stride;
    Index place;
  };

  std::vector<Axis> axes_;  // the fastest first
  Index offset_ = 0;
  Index length_;
  bool done_ = false;
};

class OwnedArray final : public StoredArray {
 public:
  OwnedArray(ArrayInfo info, std::shared_ptr<const void> values)
      : StoredArray(std::move(info)), values_(std::move(values)) {}

  void read(const Box& box, std::byte* values) const override {
    for (Runs runs(*this, box); !runs.done(); runs.advance(), values += runs.length()) {
      std::memcpy(values, static_cast<const std::byte*>(values_.get()) + runs.offset(), runs.length());
    }
  }

 private:
  std::shared_ptr<const void> values_;
};

class FileArray final : public StoredArray {
 public:
  FileArray(ArrayInfo info, const std::string& path, Index offset)
      : StoredArray(std::move(info)), file_(open(path.c_str(), O_RDONLY | O_CLOEXEC)), offset_(offset) {
    if (!file_.is_open()) fail();
    const Index present = std::max<Index>(lseek(file_.get(), 0, SEEK_END) - offset, 0);
    if (present < bytes()) {
      refuse_damaged(name, fmt::format("the shape {} needs {} bytes, and there are {}", shape_text(shape),
                                       bytes(), present));
    }
  }

  void read(const Box& box, std::byte* values) const override {
    // Copying this much costs about as much as a system call, so a shorter gap is read rather than skipped.
    constexpr Index longest_gap = 4096;
    constexpr Index longest_span = Index{1} << 18;
    std::vector<std::byte> span;
    Runs ahead(*this, box);
    for (Runs runs(*this, box); !runs.done();) {
      const Index first = runs.offset();
      const Index length = runs.length();
      Index end = first + length;
      for (ahead.advance(); !ahead.done(); ahead.advance()) {
        if (ahead.offset() - end > longest_gap || ahead.offset() + length - first > longest_span) break;
        end = ahead.offset() + length;
      }
      const bool alone = end == first + length;
      if (!alone) span.resize(longest_span);
      fetch(first, end - first, alone ? values : span.data());
      for (; !runs.done() && runs.offset() < end; runs.advance(), values += length) {
        if (!alone) std::memcpy(values, &span[runs.offset() - first], length);
      }
    }
  }

 private:
  void fetch(Index first, Index count, std::byte* bytes) const {
    for (Index done = 0; done < count;) {
      const ssize_t got = pread(file_.get(), bytes + done, count - done, offset_ + first + done);
      if (got == 0) refuse_damaged(name, "it became shorter while it was read");
      if (got < 0 && errno != EINTR) fail();
      done += std::max<ssize_t>(got, 0);
    }
  }

  [[noreturn]] void fail() const { throw input_error("cannot read {}: {}", name, std::strerror(errno)); }

  Descriptor file_;
  Index offset_;
};

}  // namespace

ArrayPointer array_in_file(ArrayInfo info, const std::string& path, Index offset) {
  return std::make_unique<FileArray>(std::move(info), path, offset);
}

ArrayPointer array_in_memory(ArrayInfo info, std::shared_ptr<const void> values) {
  return std::make_unique<OwnedArray>(std::move(info), std::move(values));
}

ArrayPointer array_of_texts(std::string name, Shape shape, std::vector<std::string> texts) {
  ArrayInfo info;
  info.name = std::move(name);
  info.shape = std::move(shape);
  info.texts = std::move(texts);
  return array_in_memory(std::move(info), nullptr);
}

}  // namespace infogeo::arrays

#include "engine/io/source.hpp"

#include <fmt/ranges.h>
#include <sys/mman.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "engine/io/errors.hpp"
#include "kernels/core/device.hpp"

namespace infogeo {
namespace {

constexpr Index sampled_values = 4096;

/// Calls `take` with places spread over `count`. They are irregular, or all could fall on one cell of each
/// item.
template <class Take>
void for_sampled_places(Index count, const Take& take) {
  const Index gap = std::max<Index>(count / sampled_values, 1);
  for (Index sample = 0; (sample + 1) * gap <= count; ++sample) take(sample * gap + sample * 7919 % gap);
}

template <class T>
std::string sample_values(std::span<const T> values) {
  std::string sample = std::to_string(values.size());
  for_sampled_places(std::ssize(values), [&](Index place) {
    sample.append(reinterpret_cast<const char*>(&values[place]), sizeof(T));
  });
  return sample;
}

struct Sampler {
  std::string operator()(const MemoryArray& array) const {
    std::string sample = fmt::format("{}", fmt::join(array.shape, ","));
    const Index count = std::reduce(array.shape.begin(), array.shape.end(), Index{1}, std::multiplies());
    const Index skipped = array.gpu != nullptr ? 256 : 1;  // each value costs a GPU a transfer
    Index taken = 0;
    for_sampled_places(count, [&](Index place) {
      if (taken++ % skipped != 0) return;
      const std::byte* at = array.data;
      for (auto axis = array.shape.size(); axis-- > 0; place /= array.shape[axis])
        at += place % array.shape[axis] * array.strides[axis];
      std::string value(array.type.bytes, '\0');
      if (array.gpu != nullptr) {
        array.gpu->read(value.data(), at, value.size());
      } else {
        value.assign(reinterpret_cast<const char*>(at), value.size());
      }
      sample += value;
    });
    return sample;
  }
  std::string operator()(const MemoryTexts& texts) const { return fmt::format("{}", fmt::join(texts, "\n")); }
  std::string operator()(const MemoryCounts& counts) const {
    return fmt::format("{}{}{}{}", counts.terms, sample_values(counts.offsets), sample_values(counts.words),
                       sample_values(counts.counts));
  }
  std::string operator()(const FileImage& file) const { return sample_values(file); }
};

}  // namespace

bool MemoryArray::is_packed(bool column_major) const {
  if (std::ranges::count(shape, 0) > 0) return true;
  Index packed = type.bytes;
  for (std::size_t i = 0; i < shape.size(); ++i) {
    const std::size_t axis = column_major ? i : shape.size() - 1 - i;
    if (shape[axis] > 1 && strides[axis] != packed) return false;
    packed *= shape[axis];
  }
  return true;
}

std::pair<Index, Index> MemoryArray::reach() const {
  if (std::ranges::count(shape, 0) > 0) return {};
  std::pair<Index, Index> ends{0, type.bytes};
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    (strides[axis] < 0 ? ends.first : ends.second) += (shape[axis] - 1) * strides[axis];
  return ends;
}

const std::string& Source::path() const {
  if (is_memory()) refuse("a path, since this command cannot read it from memory");
  return label_;
}

Source Source::member(const std::string& name) const {
  Source part = *this;
  part.label_.append(":").append(name);
  if (is_memory()) part.member_ = name;
  return part;
}

Source Source::beside(std::string path) const {
  Source other(std::move(path));
  other.table_ = table_;
  return other;
}

std::pair<Source, std::string> Source::split_memory() const {
  Source whole = *this;
  if (!member_.empty()) whole.label_.resize(label_.size() - member_.size() - 1);
  whole.member_.clear();
  return {whole, member_};
}

std::string Source::sample() const { return std::visit(Sampler(), *memory_); }

void Source::refuse(const char* needed) const { throw input_error("{} must be {}", label_, needed); }

Source Sink::as_source() const {
  if (!memory) return Source(label);
  const FileImage image(static_cast<const std::byte*>(memory->file.get()), memory->file_bytes);
  return {label, std::make_shared<Source::Memory>(image)};
}

std::shared_ptr<void> allocate_on_host(std::size_t bytes) {
  constexpr std::size_t huge_page = std::size_t{2} << 20U;
  const bool large = bytes >= 2 * huge_page;
  void* memory = nullptr;
  if (posix_memalign(&memory, large ? huge_page : 64, std::max<std::size_t>(bytes, 1)) != 0)
    throw std::bad_alloc();
  if (large) madvise(memory, bytes, MADV_HUGEPAGE);
  return {memory, &std::free};
}

std::shared_ptr<void> allocate_on_gpu(const std::shared_ptr<Device>& gpu, std::size_t bytes) {
  return {gpu->allocate(std::max<std::size_t>(bytes, 1)), [gpu](void* memory) { gpu->release(memory); }};
}

}  // namespace infogeo

#include "engine/runtime/detail/staged_sum.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <new>

#include "engine/io/descriptor.hpp"
#include "engine/runtime/detail/communicators.hpp"
#include "engine/runtime/environment.hpp"

namespace infogeo {

std::unique_ptr<NodeMemory> NodeMemory::share(const Ranks& ranks, std::size_t bytes) {
  Descriptor file;
  struct stat status{};
  std::array<std::int64_t, 4> identity = {};  // process, descriptor, device, inode
  if (ranks.local_rank() == 0 && environment_integer("INFOGEO_SHARED_MEMORY") != 0) {
    file = Descriptor(memfd_create("infogeo", MFD_CLOEXEC));
    if (file.is_open() && ftruncate(file.get(), static_cast<off_t>(bytes)) == 0 &&
        fstat(file.get(), &status) == 0) {
      identity = {getpid(), file.get(), static_cast<std::int64_t>(status.st_dev),
                  static_cast<std::int64_t>(status.st_ino)};
    }
  }
  ranks.sum_on_node(identity);

  // In another process namespace the path may name some other file.
  const std::string path = fmt::format("/proc/{}/fd/{}", identity[0], identity[1]);
  std::unique_ptr<NodeMemory> memory;
  if (stat(path.c_str(), &status) == 0 && static_cast<std::int64_t>(status.st_dev) == identity[2] &&
      static_cast<std::int64_t>(status.st_ino) == identity[3]) {
    const Descriptor mine(open(path.c_str(), O_RDWR | O_CLOEXEC));
    void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, mine.get(), 0);
    if (start != MAP_FAILED) memory = std::make_unique<NodeMemory>(start, bytes, true);
  }
  if (ranks.sum(memory ? 1 : 0) < ranks.size()) return nullptr;
  return memory;
}

std::unique_ptr<NodeMemory> NodeMemory::keep_private(std::size_t bytes) {
  void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  return std::make_unique<NodeMemory>(start, bytes, false);
}

NodeMemory::~NodeMemory() { munmap(start_, bytes_); }

namespace {

constexpr Index words_per_page = 512;

void meet_on_node(const Ranks& ranks) {
  std::atomic_thread_fence(std::memory_order_seq_cst);
  MPI_Barrier(ranks.communicators()->node);
  std::atomic_thread_fence(std::memory_order_seq_cst);
}

/// Adds a page, and fetches the next: shared memory has small pages, and the CPU's prefetcher stops at each.
/// Unsigned, because the end of the last page holds old sums that may wrap.
void add_page(const std::int64_t* terms, std::int64_t* sum) {
  for (Index line = 0; line < words_per_page; line += 8) {
    __builtin_prefetch(terms + words_per_page + line);
    __builtin_prefetch(sum + words_per_page + line, 1);
#pragma omp simd
    for (Index i = line; i < line + 8; ++i)
      sum[i] = static_cast<std::int64_t>(static_cast<std::uint64_t>(sum[i]) + terms[i]);
  }
}

}  // namespace

StagedSum::StagedSum(const Ranks& ranks, Device& device)
    : ranks_(ranks), device_(device), on_device_(device) {}

StagedSum::~StagedSum() {
  if (host_) device_.unpin(host_->data());
}

void StagedSum::grow(Index capacity) {
  if (host_) device_.unpin(host_->data());
  host_.reset();
  capacity_ = round_up(capacity, words_per_page);
  const std::size_t slot_bytes = capacity_ * sizeof(std::int64_t);
  auto memory = NodeMemory::share(ranks_, ranks_.local_size() * slot_bytes);
  if (!memory) memory = NodeMemory::keep_private(slot_bytes);
  device_.pin(memory->data(), memory->bytes());
  host_ = std::move(memory);
}

std::int64_t* StagedSum::host_terms() {
  return static_cast<std::int64_t*>(host_->data()) +
         (host_->is_shared() ? ranks_.local_rank() * capacity_ : 0);
}

View<std::int64_t> StagedSum::terms(Index size) {
  size_ = size;
  if (ranks_.size() == 1) return on_device_.resize(size);
  if (size > capacity_ || !host_) grow(with_headroom(size));
  if (host_->is_shared()) meet_on_node(ranks_);  // all must have finished with the last sum
  return device_.is_host() ? View<std::int64_t>{host_terms(), {size}} : on_device_.resize(size);
}

View<const std::int64_t> StagedSum::total() {
  const View<std::int64_t> on_device = on_device_.view();
  if (ranks_.size() == 1) return on_device;
  if (!device_.is_host()) device_.read(host_terms(), on_device.data, on_device.bytes());
  const std::int64_t* sum = host_terms();
  if (host_->is_shared()) {
    sum = sum_through_node_memory();
  } else {
    ranks_.sum(std::span(host_terms(), size_));
  }
  if (device_.is_host()) return {sum, {size_}};
  device_.write(on_device.data, sum, on_device.bytes());
  return on_device;
}

const std::int64_t* StagedSum::sum_through_node_memory() {
  const int neighbours = ranks_.local_size();
  const View<std::int64_t, 2> slots{static_cast<std::int64_t*>(host_->data()), {neighbours, capacity_}};
  std::int64_t* sum = slots[0];
  meet_on_node(ranks_);
  const Range pages = Range{0, ceil_div(size_, words_per_page)}.piece(ranks_.local_rank(), neighbours);
  for (Index start = pages.first * words_per_page; start < pages.last * words_per_page;
       start += words_per_page) {
    for (int other = 1; other < neighbours; ++other) add_page(slots[other] + start, sum + start);
  }
  meet_on_node(ranks_);
  if (neighbours < ranks_.size()) {
    if (ranks_.local_rank() == 0)
      all_reduce(std::span(sum, size_), MPI_SUM, ranks_.communicators()->node_leaders);
    meet_on_node(ranks_);
  }
  return sum;
}

}  // namespace infogeo

// The scheduler of one block. A warp runs as far as it can before the next starts, and a lane as far as it
// can before its neighbour, which is the legal order most likely to expose a missing barrier.

#include "tests/emulator/device/block.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <deque>
#include <numeric>
#include <random>
#include <ranges>
#include <string>
#include <vector>

#include "tests/emulator/control.hpp"
#include "tests/emulator/device/failure.hpp"
#include "tests/emulator/device/fibre.hpp"
#include "tests/emulator/device/limits.hpp"
#include "tests/emulator/device/load_counter.hpp"
#include "tests/emulator/device/race_detector.hpp"
#include "tests/emulator/device/thread.hpp"

namespace infogeo::emulator {
namespace {

using limits::warp_lanes;

std::string to_string(Site site) { return std::string(site.file_name()) + ":" + std::to_string(site.line()); }

constexpr bool has_lane(unsigned lanes, int lane) { return (lanes >> lane) & 1U; }

/// Orders in which to run 32 lanes, or up to 32 warps.
class Permutations {
 public:
  using Permutation = std::array<std::uint8_t, warp_lanes>;
  static_assert(limits::block_warps == warp_lanes);

  Permutations() {
    std::iota(forward_.begin(), forward_.end(), 0);
    std::ranges::reverse_copy(forward_, reverse_.begin());
    for (Permutation& permutation : shuffled_) {
      permutation = forward_;
      std::ranges::shuffle(permutation, random_);
    }
  }

  const Permutation& next(Order order) {
    if (order == Order::shuffled) return shuffled_[random_() % shuffled_.size()];
    return order == Order::forward ? forward_ : reverse_;
  }

 private:
  std::minstd_rand random_;
  Permutation forward_;
  Permutation reverse_;
  std::array<Permutation, 127> shuffled_;
};

struct Thread {
  uint3 index;
  Fibre* fibre;  // null until the thread starts
  // The warp collective that it waits in, or last left.
  WarpOperation operation;
  unsigned mask;
  int source_lane;
  std::uint64_t value;
  std::uint64_t result;
  Site site;
};

struct Warp {
  unsigned alive;
  unsigned waiting;  // in a warp collective
};

class Scheduler {
 public:
  void run(const std::function<void()>& body);
  int barrier(bool vote, Site site);
  std::uint64_t collective(WarpOperation operation, unsigned mask, std::uint64_t value, int source_lane,
                           Site site);
  [[noreturn]] void run_threads();

 private:
  void make_ready(int warp, unsigned lanes);
  void make_all_ready();
  void complete_collective(int warp, int lane);
  void retire();
  Thread* take_ready();
  void suspend();
  Fibre& take_idle_fibre();
  [[noreturn]] void report_deadlock() const;

  const std::function<void()>* body_ = nullptr;
  Order order_ = Order::forward;
  Permutations permutations_;
  int thread_count_ = 0;
  int retired_count_ = 0;
  std::array<Thread, limits::block_threads> threads_;
  std::array<Warp, limits::block_warps> warps_;

  std::array<int, limits::block_threads> ready_;  // a stack, so that a warp that moves on goes first
  int ready_count_ = 0;

  Site barrier_site_;
  int barrier_arrivals_ = 0;
  int barrier_votes_ = 0;
  int barrier_result_ = 0;

  Fibre host_;
  std::deque<Fibre> fibres_;
  std::vector<Fibre*> idle_fibres_;
};

// Never destroyed, since static destructors may still run queued kernels.
Scheduler* scheduler = nullptr;

void Scheduler::run(const std::function<void()>& body) {
  body_ = &body;
  order_ = settings().order;
  thread_count_ = retired_count_ = 0;
  warps_ = {};
  for (unsigned z = 0; z < blockDim.z; ++z) {
    for (unsigned y = 0; y < blockDim.y; ++y) {
      for (unsigned x = 0; x < blockDim.x; ++x) {
        const int rank = thread_count_++;
        threads_[rank].index = {x, y, z};
        threads_[rank].fibre = nullptr;
        warps_[rank / warp_lanes].alive |= 1U << (rank % warp_lanes);
      }
    }
  }
  race_detector.begin_block();
  forget_loaded_sectors();
  make_all_ready();
  Thread& first = *take_ready();
  first.fibre = &take_idle_fibre();
  host_.switch_to(*first.fibre);
}

// The life of a fibre. One whose thread has ended takes the next new thread without a switch, so a kernel
// that never waits runs as a plain loop.
void Scheduler::run_threads() {
  Fibre& self = *threads_[thread_rank].fibre;
  for (;;) {
    (*body_)();
    retire();
    Thread* next = take_ready();
    if (next != nullptr && next->fibre == nullptr) {
      next->fibre = &self;
    } else {
      idle_fibres_.push_back(&self);
      self.switch_to(next != nullptr ? *next->fibre : host_);
    }
  }
}

int Scheduler::barrier(bool vote, Site site) {
  if (barrier_arrivals_ > 0 && site.line() != barrier_site_.line()) {
    fail("divergent barrier: threads wait at both " + to_string(barrier_site_) + " and " + to_string(site));
  }
  barrier_site_ = site;
  barrier_votes_ += vote;
  if (++barrier_arrivals_ == thread_count_) {
    barrier_result_ = barrier_votes_;
    barrier_arrivals_ = barrier_votes_ = 0;
    race_detector.pass_block_barrier();
    forget_loaded_sectors();
    make_all_ready();
  }
  suspend();
  return barrier_result_;
}

std::uint64_t Scheduler::collective(WarpOperation operation, unsigned mask, std::uint64_t value,
                                    int source_lane, Site site) {
  const int warp = thread_rank / warp_lanes;
  const int lane = thread_rank % warp_lanes;
  if (!has_lane(mask, lane)) fail("a lane is missing from its own mask at " + to_string(site));
  Thread& thread = threads_[thread_rank];
  thread.operation = operation;
  thread.mask = mask;
  thread.source_lane = source_lane;
  thread.value = value;
  thread.site = site;
  warps_[warp].waiting |= 1U << lane;
  if ((mask & warps_[warp].alive & ~warps_[warp].waiting) == 0) complete_collective(warp, lane);
  suspend();
  return thread.result;
}

// Releases the collective that `lane` waits in, if everyone it names has joined.
void Scheduler::complete_collective(int warp, int lane) {
  Thread* lanes = &threads_[static_cast<std::size_t>(warp) * warp_lanes];
  const unsigned mask = lanes[lane].mask;
  const WarpOperation operation = lanes[lane].operation;
  const bool is_shuffle = operation == WarpOperation::shuffle;
  // Votes and __syncwarp do without lanes that have exited; a shuffle would read their registers.
  const unsigned members = is_shuffle ? mask : mask & warps_[warp].alive;
  if ((members & ~warps_[warp].waiting) != 0) return;

  unsigned ballot = 0;
  for (unsigned rest = members; rest != 0; rest &= rest - 1) {
    const int member = std::countr_zero(rest);
    if (lanes[member].mask != mask || lanes[member].operation != operation) return;
    ballot |= static_cast<unsigned>(lanes[member].value != 0) << member;
  }
  for (unsigned rest = members; rest != 0; rest &= rest - 1) {
    Thread& member = lanes[std::countr_zero(rest)];
    if (is_shuffle) {
      member.result =
          has_lane(members, member.source_lane) ? lanes[member.source_lane].value : ~std::uint64_t{0};
    } else {
      member.result = ballot;
    }
  }
  warps_[warp].waiting &= ~members;
  race_detector.pass_warp_barrier(warp);
  make_ready(warp, members);
}

void Scheduler::retire() {
  const int warp = thread_rank / warp_lanes;
  warps_[warp].alive &= ~(1U << (thread_rank % warp_lanes));
  ++retired_count_;
  for (unsigned rest = warps_[warp].waiting; rest != 0; rest &= (rest - 1) & warps_[warp].waiting) {
    complete_collective(warp, std::countr_zero(rest));
  }
}

void Scheduler::make_ready(int warp, unsigned lanes) {
  ready_count_ += std::popcount(lanes);
  int slot = ready_count_;
  for (const int lane : permutations_.next(order_)) {
    if (has_lane(lanes, lane)) ready_[--slot] = warp * warp_lanes + lane;
  }
}

void Scheduler::make_all_ready() {
  for (const int warp : std::views::reverse(permutations_.next(order_))) {
    if (warps_[warp].alive != 0) make_ready(warp, warps_[warp].alive);
  }
}

// Makes the next ready thread the running one. Null when the block has finished.
Thread* Scheduler::take_ready() {
  race_detector.settle();
  if (ready_count_ == 0) {
    if (retired_count_ < thread_count_) report_deadlock();
    return nullptr;
  }
  thread_rank = ready_[--ready_count_];
  threadIdx = threads_[thread_rank].index;
  return &threads_[thread_rank];
}

void Scheduler::suspend() {
  Fibre& self = *threads_[thread_rank].fibre;
  Thread& next = *take_ready();
  if (next.fibre == nullptr) next.fibre = &take_idle_fibre();
  if (next.fibre != &self) self.switch_to(*next.fibre);
}

Fibre& Scheduler::take_idle_fibre() {
  if (idle_fibres_.empty()) return fibres_.emplace_back([] { scheduler->run_threads(); });
  Fibre& fibre = *idle_fibres_.back();
  idle_fibres_.pop_back();
  return fibre;
}

void Scheduler::report_deadlock() const {
  for (int rank = 0; rank < thread_count_; ++rank) {
    if (has_lane(warps_[rank / warp_lanes].waiting, rank % warp_lanes)) {
      fail("divergent warp: the mask names lanes that never reach " + to_string(threads_[rank].site));
    }
  }
  fail("divergent barrier: only " + std::to_string(barrier_arrivals_) + " of " +
       std::to_string(thread_count_) + " threads reach " + to_string(barrier_site_));
}

}  // namespace

uint3 threadIdx;
int thread_rank = 0;

void run_block(const std::function<void()>& body) {
  if (scheduler == nullptr) scheduler = new Scheduler;
  scheduler->run(body);
}

int block_barrier(bool vote, Site site) { return scheduler->barrier(vote, site); }

std::uint64_t warp_collective(WarpOperation operation, unsigned mask, std::uint64_t value, int source_lane,
                              Site site) {
  return scheduler->collective(operation, mask, value, source_lane, site);
}

}  // namespace infogeo::emulator

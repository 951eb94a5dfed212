#include "drivers/library/session_state.hpp"

#include <pthread.h>

#include <algorithm>

#include "engine/io/errors.hpp"
#include "kernels/cuda_module.hpp"

namespace infogeo::library {
namespace {

constexpr std::int64_t has_left = 0;

std::recursive_mutex& engine_mutex() {
  static std::recursive_mutex mutex;
  // The thread that holds it is not in a forked child.
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, [] { std::construct_at(&mutex); });
  return mutex;
}

}  // namespace

void SessionState::agree_on(const std::string& call, const Ranks& ranks) {
  if (!ranks.can_communicate())
    throw InputError("MPI has been finalised, so the ranks can no longer work together");
  if (ranks.size() == 1) return;
  const std::vector<std::int64_t> calls =
      ranks.from_each(static_cast<std::int64_t>(std::hash<std::string>()(call) | 1U));
  const auto left = std::ranges::find(calls, has_left);
  const auto other = std::ranges::find_if(calls, [&](std::int64_t each) { return each != calls[0]; });
  if (other == calls.end()) return;
  throw input_error("{}\nEvery rank must make the same calls with the same settings, or else work alone.",
                    left != calls.end()
                        ? fmt::format("rank {} has ended", left - calls.begin())
                        : fmt::format("rank {} makes another call than rank 0", other - calls.begin()));
}

void SessionState::close() {
  bool others_stay = !std::exchange(is_closed_, true) && all_.size() > 1 && all_.can_communicate();
  while (others_stay) others_stay = std::ranges::count(all_.from_each(has_left), has_left) < all_.size();
  const EngineTurn turn;
  if (idle_) idle_->end_collective();
  idle_.reset();
  idle_alone_.reset();
}

std::shared_ptr<Runtime> SessionState::take_runtime(const RuntimeSettings& settings, const Ranks& ranks) {
  std::shared_ptr<Runtime> last = std::move(idle_for(ranks));
  if (ranks.sum(last ? 0 : 1) == 0 && last->reuse_for(settings)) return last;
  if (last) last->end_collective();
  last.reset();
  return {new Runtime(ranks, settings),
          [owner_of_ranks = shared_from_this()](Runtime* runtime) { delete runtime; }};
}

EngineTurn::EngineTurn() : lock_(engine_mutex(), std::defer_lock) { take(); }

void EngineTurn::take() {
  lock_.lock();
  blas_.emplace();
  context_.emplace();
}

void EngineTurn::use_gpu(std::optional<int> ordinal, bool holds_callers_arrays) {
  if (!ordinal) return;
  gpu_ = ordinal;
  cuda_module().make_current(*ordinal);
  if (holds_callers_arrays) cuda_module().wait_for_all_streams();
}

void EngineTurn::use_gpu_of(const Runtime& runtime) {
  if (const Gpu* gpu = runtime.opened_gpu()) use_gpu(gpu->card().ordinal);
}

void EngineTurn::pause_for(const std::function<void()>& work) {
  context_.reset();
  blas_.reset();
  lock_.unlock();
  std::exception_ptr failure;
  try {
    work();
  } catch (...) {
    failure = std::current_exception();
  }
  take();
  use_gpu(gpu_);
  if (failure) std::rethrow_exception(failure);
}

}  // namespace infogeo::library

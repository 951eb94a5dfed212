#include "kernels/cpu/blas_setup.hpp"

#include <cblas.h>
#include <dlfcn.h>
#include <omp.h>
#include <pthread.h>
#include <sys/resource.h>

#include <cstdlib>
#include <memory>
#include <mutex>
#include <utility>

#include "kernels/core/address_space.hpp"
#include "kernels/core/error.hpp"
#include "kernels/cpu_device.hpp"

namespace infogeo::cpu {
namespace {

struct BlasLoan {
  std::mutex mutex;
  int borrowers = 0;
  int callers_threads = 1;
};

BlasLoan& blas_loan() {
  static BlasLoan loan;
  // The thread that holds it is not in a forked child.
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, [] { std::construct_at(&loan.mutex); });
  return loan;
}

}  // namespace

// Left alone, OpenBLAS goes by the CPU's model, so nodes would round differently. A build that chooses at run
// time reads the variable again when it is restarted.
void set_up_blas(const std::string& simd_level) {
  openblas_set_num_threads(1);
  static std::string level_in_use;
  if (std::exchange(level_in_use, simd_level) == simd_level) return;
  constexpr const char* variable = "OPENBLAS_CORETYPE";
  const char* core = simd_level == "AVX2" ? "Haswell" : "Nehalem";
  if (simd_level.starts_with("AVX3")) core = "SkylakeX";
  auto* const stop = reinterpret_cast<void (*)()>(dlsym(RTLD_DEFAULT, "gotoblas_dynamic_quit"));
  auto* const start = reinterpret_cast<void (*)()>(dlsym(RTLD_DEFAULT, "gotoblas_dynamic_init"));
  const bool is_x86_level = simd_level.starts_with("AVX") || simd_level == "SSE4";
  if (!is_x86_level || stop == nullptr || start == nullptr || std::getenv(variable) != nullptr) return;
  setenv(variable, core, 1);
  stop();
  start();
  unsetenv(variable);  // a user's simulator must not inherit it
}

void reserve_blas_memory(int threads) {
  rlimit limit{};
  auto* const take = reinterpret_cast<void* (*)(int)>(dlsym(RTLD_DEFAULT, "blas_memory_alloc"));
  auto* const give_back = reinterpret_cast<void (*)(void*)>(dlsym(RTLD_DEFAULT, "blas_memory_free"));
  static int reserved = 0;  // it keeps them
  if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY || threads <= reserved ||
      take == nullptr || give_back == nullptr)
    return;
  constexpr std::size_t buffer_bytes = std::size_t{129} << 20U;
  if (!has_address_space((threads - reserved) * buffer_bytes))
    throw Error("out of memory: OpenBLAS maps 128 MiB for each thread\nRaise 'ulimit -v', or give fewer " +
                key("threads") + ".");
  std::vector<void*> buffers(threads);
  for (void*& buffer : buffers) buffer = take(0);
  for (void* buffer : buffers) give_back(buffer);
  reserved = threads;
}

BorrowedBlas::BorrowedBlas() : openmp_threads_(omp_get_max_threads()) {
  BlasLoan& loan = blas_loan();
  const std::scoped_lock lock(loan.mutex);
  if (loan.borrowers++ == 0) loan.callers_threads = openblas_get_num_threads();
  openblas_set_num_threads(1);
}

BorrowedBlas::~BorrowedBlas() {
  BlasLoan& loan = blas_loan();
  const std::scoped_lock lock(loan.mutex);
  if (--loan.borrowers == 0) openblas_set_num_threads(loan.callers_threads);
  omp_set_num_threads(openmp_threads_);
}

}  // namespace infogeo::cpu

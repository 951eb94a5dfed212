#include "kernels/cpu/blas_setup.hpp"

#include <cblas.h>
#include <dlfcn.h>
#include <omp.h>

#include <cstdlib>
#include <utility>

namespace infogeo::cpu {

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

BorrowedBlas::BorrowedBlas()
    : blas_threads_(openblas_get_num_threads()), openmp_threads_(omp_get_max_threads()) {
  openblas_set_num_threads(1);
}

BorrowedBlas::~BorrowedBlas() {
  openblas_set_num_threads(blas_threads_);
  omp_set_num_threads(openmp_threads_);
}

}  // namespace infogeo::cpu

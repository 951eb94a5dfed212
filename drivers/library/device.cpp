#include "infogeo/device.hpp"

#include "drivers/library/session_state.hpp"
#include "engine/io/errors.hpp"
#include "engine/runtime/environment.hpp"
#include "kernels/cuda_module.hpp"

namespace infogeo {

std::unique_ptr<Device> open_cpu(int threads) {
  if (threads < 1 || threads > 1024) throw input_error("open_cpu takes 1 to 1024 threads, not {}", threads);
  const library::EngineTurn turn;  // opening chooses the whole process's SIMD level
  return cpu::open_device(threads, environment("INFOGEO_SIMD").value_or(""));
}

std::unique_ptr<Device> open_gpu(void* stream) {
  try {
    return cuda_module().adopt(stream);
  } catch (const Error& error) {
    throw Error(fmt::format("cannot open a GPU: {}", error.what()));
  }
}

}  // namespace infogeo

#include "kernels/cuda_module.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>

#include <cstdlib>
#include <filesystem>

#include "kernels/core/error.hpp"

namespace infogeo {
namespace {

/// The library or program that holds this code.
std::filesystem::path own_binary() {
  Dl_info info{};
  link_map* object = nullptr;
  dladdr1(reinterpret_cast<void*>(&own_binary), &info, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP);
  const bool is_library = object != nullptr && object->l_name[0] != '\0';
  std::error_code unknown;
  return is_library ? std::filesystem::weakly_canonical(object->l_name, unknown)
                    : std::filesystem::read_symlink("/proc/self/exe", unknown);
}

std::filesystem::path module_path() {
  if (const char* chosen = std::getenv("INFOGEO_CUDA_MODULE")) return chosen;
  const std::filesystem::path folder = own_binary().parent_path();
  constexpr const char* module = "lib/libinfogeo_cuda.so";
  return std::filesystem::exists(folder / module) ? folder / module : folder.parent_path() / module;
}

}  // namespace

const CudaModule& cuda_module() {
  const std::filesystem::path path = module_path();
  if (!std::filesystem::exists(path)) {
    if (std::getenv("INFOGEO_CUDA_MODULE") != nullptr)
      throw Error(fmt::format("INFOGEO_CUDA_MODULE names '{}', which does not exist", path.string()));
    throw Error(fmt::format("this build has no CUDA module ({}); build with nvcc on PATH", path.string()));
  }
  // Never closed: the CUDA runtime registers handlers that run at exit.
  void* module = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = module != nullptr ? dlsym(module, "infogeo_cuda_module") : nullptr;
  if (entry == nullptr) throw Error(fmt::format("the CUDA module cannot be loaded: {}", dlerror()));
  return *reinterpret_cast<const CudaModule* (*)()>(entry)();
}

std::unique_ptr<Gpu> open_first_gpu() { return cuda_module().open(cuda_module().visible_gpus().front()); }

}  // namespace infogeo

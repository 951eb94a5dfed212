#include "kernels/cuda/toolkit.hpp"

#include <cublas_v2.h>
#include <cusolverDn.h>
#include <dlfcn.h>
#include <glob.h>
#include <link.h>

#include <cstdlib>
#include <filesystem>
#include <sstream>

#include "kernels/core/error.hpp"

namespace infogeo::cuda {
namespace {

namespace fs = std::filesystem;

constexpr const char* override_variable = "INFOGEO_CUDA_LIBRARIES";

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::vector<fs::path> folders_in(const char* list_variable) {
  std::vector<fs::path> folders;
  std::istringstream list(variable(list_variable));
  for (std::string folder; std::getline(list, folder, ':');) {
    if (!folder.empty()) folders.emplace_back(folder);
  }
  return folders;
}

/// The folders that match, the last name first.
void add_matches(const fs::path& pattern, std::vector<fs::path>& folders) {
  glob_t found{};
  glob(pattern.c_str(), GLOB_ONLYDIR, nullptr, &found);
  for (std::size_t i = found.gl_pathc; i-- > 0;) folders.emplace_back(found.gl_pathv[i]);
  globfree(&found);
}

/// Those that the environment names come first, then the installed ones, newest first.
std::vector<fs::path> toolkit_roots() {
  std::vector<fs::path> roots;
  for (const char* name : {"CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CUDAToolkit_ROOT", "NCCL_HOME",
                           "NCCL_ROOT", "NVHPC_ROOT", "CONDA_PREFIX"}) {
    if (!variable(name).empty()) roots.emplace_back(variable(name));
  }
  std::error_code absent;
  for (const fs::path& folder : folders_in("PATH")) {
    const fs::path compiler = fs::canonical(folder / "nvcc", absent);
    if (!absent) roots.push_back(compiler.parent_path().parent_path());
  }
  for (const char* pattern :
       {"/usr/local/cuda", "/usr/local/cuda-*", "/opt/cuda*", "/opt/nvidia/hpc_sdk/*/*"})
    add_matches(pattern, roots);
  return roots;
}

/// Where pip may have put packages: on PYTHONPATH, for each Python on PATH, and for the user.
std::vector<fs::path> python_package_folders() {
  std::vector<fs::path> folders = folders_in("PYTHONPATH");
  std::vector<fs::path> prefixes;
  for (const fs::path& programs : folders_in("PATH")) prefixes.push_back(programs / "..");
  prefixes.emplace_back(variable("HOME") + "/.local");
  for (const fs::path& prefix : prefixes) add_matches(prefix / "lib/python3*/*-packages", folders);
  return folders;
}

/// NVIDIA's packages for CUDA 13 share a folder; NCCL and those for CUDA 12 have one each.
void add_pip_libraries(const fs::path& packages, std::vector<fs::path>& folders) {
  const std::string shared = "cu" + std::to_string(CUDART_VERSION / 1000);
  for (const char* package : {shared.c_str(), "cublas", "cusolver", "nvjitlink", "nccl"})
    folders.push_back(packages / "nvidia" / package / "lib");
}

/// An empty path stands for the dynamic loader's own search.
std::vector<fs::path> library_folders() {
  if (!variable(override_variable).empty()) return folders_in(override_variable);
  Dl_info this_module{};
  dladdr(reinterpret_cast<const void*>(&toolkit_roots), &this_module);
  const fs::path own = fs::path(this_module.dli_fname).parent_path();
  std::vector<fs::path> folders = {own, ""};
  add_pip_libraries(own.parent_path().parent_path(), folders);  // the wheel's module is in infogeo/lib
  for (const fs::path& root : toolkit_roots()) {
    for (const char* folder : {"lib64", "lib", "math_libs/lib64", "cuda/lib64", "comm_libs/nccl/lib"})
      folders.push_back(root / folder);
  }
  for (const fs::path& packages : python_package_folders()) add_pip_libraries(packages, folders);
  return folders;
}

/// Null if there is none. `obstacle` then says why a file of that name would not load, if there was one.
void* load_library(const std::string& file, std::string& obstacle) {
  for (const fs::path& folder : library_folders()) {
    const fs::path path = folder / file;
    if (void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) return handle;
    const std::string reason = dlerror();
    const bool absent = reason.starts_with(path.string() + ": cannot open");
    if (!absent && obstacle.empty()) obstacle = reason;
  }
  return nullptr;
}

void* require_library(const std::string& name, const std::string& file) {
  std::string obstacle;
  if (void* handle = load_library(file, obstacle)) return handle;
  const std::string cure = "\nLoad your site's module for CUDA " + std::to_string(CUDART_VERSION / 1000) +
                           (name == "NCCL" ? " and NCCL" : "") + ", or pip install 'infogeo[" +
                           (CUDART_VERSION < 13000 ? "cuda12" : "cuda") + "]', or set " + override_variable +
                           " to the folders of the libraries.";
  if (!obstacle.empty()) throw Error(name + " cannot be loaded: " + obstacle + cure);
  const std::string places =
      variable(override_variable).empty()
          ? "on the library path, under $CUDA_HOME, beside nvcc, in /usr/local/cuda or /opt, or among pip's "
            "packages"
          : "in " + variable(override_variable) + ", which " + override_variable + " names";
  throw Error(name + " (" + file + ") is not " + places + cure);
}

void* require_library(CudaLibrary library) {
  if (library == CudaLibrary::nccl) return require_library("NCCL", "libnccl.so.2");
  if (library == CudaLibrary::cublas)
    return require_library("cuBLAS", "libcublas.so." + std::to_string(CUBLAS_VER_MAJOR));
  // cuSOLVER needs these, which some toolkits keep in other folders.
  std::string ignored;
  load_library("libnvJitLink.so." + std::to_string(CUDART_VERSION / 1000), ignored);
  load_library("libcublas.so." + std::to_string(CUBLAS_VER_MAJOR), ignored);
  return require_library("cuSOLVER", "libcusolver.so." + std::to_string(CUSOLVER_VER_MAJOR));
}

}  // namespace

ToolkitLibrary::ToolkitLibrary(CudaLibrary library) : library_(library), handle_(require_library(library)) {}

void* ToolkitLibrary::symbol(const char* name) const {
  void* address = dlsym(handle_, name);
  if (address == nullptr) throw Error(path() + " has no function " + name + "\nUse a newer version of it.");
  return address;
}

std::string ToolkitLibrary::path() const {
  link_map* loaded = nullptr;
  dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&loaded));
  return loaded->l_name;
}

std::array<int, 3> ToolkitLibrary::version() const {
  std::array<int, 3> parts{};
  if (library_ == CudaLibrary::nccl) {
    int code = 0;
    function<int(int*)>("ncclGetVersion")(&code);
    const int major_unit = code < 10000 ? 1000 : 10000;  // the code grew a digit in NCCL 2.9
    parts[0] = code / major_unit;
    parts[1] = code % major_unit / 100;
    parts[2] = code % 100;
  } else {
    for (const libraryPropertyType part : {MAJOR_VERSION, MINOR_VERSION, PATCH_LEVEL}) {
      if (library_ == CudaLibrary::cublas) {
        INFOGEO_FUNCTION_OF(*this, cublasGetProperty)(part, &parts[part]);
      } else {
        INFOGEO_FUNCTION_OF(*this, cusolverGetProperty)(part, &parts[part]);
      }
    }
  }
  return parts;
}

FoundLibrary ToolkitLibrary::describe() const {
  const std::array<int, 3> parts = version();
  return {std::to_string(parts[0]) + "." + std::to_string(parts[1]) + "." + std::to_string(parts[2]), path()};
}

}  // namespace infogeo::cuda

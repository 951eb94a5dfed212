#pragma once

// Finds NVIDIA's shared libraries at run time. Linking them would cost every start 0.2 s, and would keep the
// module from loading on a node that lacks one.

#include <array>
#include <string>

#include "kernels/cuda_module.hpp"

namespace infogeo::cuda {

class ToolkitLibrary {
 public:
  /// Loads it for good, or throws an Error that says where it was sought and what to do.
  explicit ToolkitLibrary(CudaLibrary library);

  /// Throws if the library lacks it.
  template <class Function>
  Function* function(const char* name) const {
    return reinterpret_cast<Function*>(symbol(name));
  }

  std::array<int, 3> version() const;
  FoundLibrary describe() const;

 private:
  void* symbol(const char* name) const;
  std::string path() const;

  CudaLibrary library_;
  void* handle_;
};

}  // namespace infogeo::cuda

/// A function of a ToolkitLibrary, with the type that its header declares.
#define INFOGEO_FUNCTION_OF(library, name) (library).function<decltype(name)>(#name)

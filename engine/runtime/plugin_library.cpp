#include "engine/runtime/plugin_library.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <filesystem>

#include "kernels/core/error.hpp"

namespace infogeo {

void* load_from_plugin(const std::string& path, const char* function) {
  // A name without a slash would be looked for among the system's libraries.
  void* library = dlopen(std::filesystem::absolute(path).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    throw InputError(
        fmt::format("cannot load the plug-in {}: {}\nBuild it with -shared -fPIC, and link the "
                    "libraries that it calls.",
                    path, dlerror()));
  }
  return dlsym(library, function);
}

}  // namespace infogeo

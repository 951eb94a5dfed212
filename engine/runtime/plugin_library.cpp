#include "engine/runtime/plugin_library.hpp"

#include <dlfcn.h>

#include <filesystem>

#include "engine/io/errors.hpp"

namespace infogeo {

void* load_from_plugin(const Source& plugin, const char* function) {
  // A name without a slash would be looked for among the system's libraries.
  void* library = dlopen(std::filesystem::absolute(plugin.path()).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    throw input_error(
        "cannot load the plug-in {}: {}\nBuild it with -shared -fPIC, and link the libraries that it calls.",
        plugin, dlerror());
  }
  return dlsym(library, function);
}

}  // namespace infogeo

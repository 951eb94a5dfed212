#pragma once

#include "engine/io/source.hpp"

namespace infogeo {

/// A function of a user's shared library, or null if it has none of that name. The library is never unloaded,
/// since it may have started threads or a CUDA runtime.
void* load_from_plugin(const Source& plugin, const char* function);

}  // namespace infogeo

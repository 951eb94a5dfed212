#include "kernels/callers_context.hpp"

#include <dlfcn.h>

namespace infogeo {
namespace {

template <class Argument>
void call_driver(const char* name, Argument argument) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
  void* function = driver != nullptr ? dlsym(driver, name) : nullptr;
  if (function != nullptr) reinterpret_cast<int (*)(Argument)>(function)(argument);
}

}  // namespace

// Before CUDA is started the call fails, and writes nothing.
CallersContext::CallersContext() { call_driver("cuCtxGetCurrent", &context_); }

CallersContext::~CallersContext() {
  if (context_ != nullptr) call_driver("cuCtxSetCurrent", context_);
}

}  // namespace infogeo

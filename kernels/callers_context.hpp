#pragma once

namespace infogeo {

/// This thread's CUDA context as a calling program had it, which is put back when this ends. It asks the
/// driver itself, since the runtime would make a context where there is none. Without a driver it does
/// nothing.
class CallersContext {
 public:
  CallersContext();
  CallersContext(const CallersContext&) = delete;
  CallersContext& operator=(const CallersContext&) = delete;
  ~CallersContext();

 private:
  void* context_ = nullptr;
};

}  // namespace infogeo

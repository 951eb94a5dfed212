#pragma once

#ifdef __SSE__
#include <xmmintrin.h>
#endif

#include "kernels/core/parallel.hpp"
#include "kernels/core/range.hpp"

namespace infogeo::cpu {

/// Dead units and sure predictions leave subnormal numbers, which some x86 CPUs take 100 times as long over.
struct FlushSubnormals {
#ifdef __SSE__
  FlushSubnormals() { _mm_setcsr(before | 0x8040U); }
  FlushSubnormals(const FlushSubnormals&) = delete;
  FlushSubnormals& operator=(const FlushSubnormals&) = delete;
  ~FlushSubnormals() { _mm_setcsr(before); }

  unsigned before = _mm_getcsr();
#endif
};

/// `parallel_for`, with subnormal numbers taken as 0.
template <class Body>
void parallel_for_flushed(int threads, Index count, Index grain, const Body& body) {
  parallel_for(threads, count, grain, [&](Index first, Index last, int /*thread*/) {
    [[maybe_unused]] const FlushSubnormals flush;
    body(Range{first, last});
  });
}

}  // namespace infogeo::cpu

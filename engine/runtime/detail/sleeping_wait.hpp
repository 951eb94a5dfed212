#pragma once

#include <chrono>
#include <thread>

#include "engine/runtime/clock.hpp"
#include "engine/runtime/detail/communicators.hpp"

namespace infogeo {

/// MPI's own waits spin, which would take a core from a rank that has work.
inline bool sleep_until_done(MPI_Request& request, double most_seconds) {
  const Stopwatch waited;
  int done = 0;
  for (MPI_Test(&request, &done, MPI_STATUS_IGNORE); done == 0 && waited.seconds() < most_seconds;
       MPI_Test(&request, &done, MPI_STATUS_IGNORE)) {
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
  return done != 0;
}

}  // namespace infogeo

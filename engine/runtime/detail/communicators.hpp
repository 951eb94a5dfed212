#pragma once

#include <mpi.h>

#include <algorithm>
#include <chrono>
#include <span>
#include <thread>

#include "engine/runtime/clock.hpp"
#include "kernels/core/view.hpp"

namespace infogeo {

/// MPI's default error handler ends the job, so no call's status needs a check.
struct Communicators {
  MPI_Comm world = MPI_COMM_NULL;
  MPI_Comm node = MPI_COMM_NULL;
  MPI_Comm node_leaders = MPI_COMM_NULL;  // null except on each node's first rank
  MPI_Comm failures = MPI_COMM_NULL;      // apart, so that it cannot match a collective in progress
};

/// Keeps a message's size in bytes below 2^31.
constexpr Index most_items_per_message = Index{1} << 27;

/// Integers go as unsigned, because signed overflow is undefined and checksums are summed too.
template <class Word>
void all_reduce(std::span<Word> words, MPI_Op operation, MPI_Comm among) {
  static_assert(sizeof(Word) == 8 || std::is_same_v<Word, float>);
  MPI_Datatype type = MPI_UINT64_T;
  if (std::is_floating_point_v<Word>) type = sizeof(Word) == 4 ? MPI_FLOAT : MPI_DOUBLE;
  for (Index first = 0; first < std::ssize(words); first += most_items_per_message) {
    const auto count = static_cast<int>(std::min(most_items_per_message, std::ssize(words) - first));
    MPI_Allreduce(MPI_IN_PLACE, words.data() + first, count, type, operation, among);
  }
}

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

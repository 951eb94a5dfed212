#pragma once

#include <mpi.h>

#include <algorithm>
#include <span>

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

}  // namespace infogeo

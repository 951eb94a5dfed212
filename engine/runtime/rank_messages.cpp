// Messages from one rank to another: a length, and then the bytes.

#include <algorithm>

#include "engine/runtime/detail/sleeping_wait.hpp"
#include "engine/runtime/ranks.hpp"

namespace infogeo {
namespace {

constexpr int message_tag = 77;  // `gather` has 0

}  // namespace

void Ranks::send(const std::string& bytes, int to) const {
  const Index length = std::ssize(bytes);
  MPI_Send(&length, 1, MPI_INT64_T, to, message_tag, communicators_->world);
  for (Index first = 0; first < length; first += most_items_per_message) {
    const auto count = static_cast<int>(std::min(most_items_per_message, length - first));
    MPI_Send(bytes.data() + first, count, MPI_BYTE, to, message_tag, communicators_->world);
  }
}

std::string Ranks::receive(int from) const {
  Index length = 0;
  MPI_Request arrival = MPI_REQUEST_NULL;
  MPI_Irecv(&length, 1, MPI_INT64_T, from, message_tag, communicators_->world, &arrival);
  // An answer comes soon or much later, so the sleeps grow with the wait.
  for (const Stopwatch waited; !sleep_until_done(arrival, 0);)
    std::this_thread::sleep_for(std::chrono::duration<double>(std::min(waited.seconds() / 8, 0.01)));
  std::string bytes(length, '\0');
  for (Index first = 0; first < length; first += most_items_per_message) {
    const auto count = static_cast<int>(std::min(most_items_per_message, length - first));
    MPI_Recv(bytes.data() + first, count, MPI_BYTE, from, message_tag, communicators_->world,
             MPI_STATUS_IGNORE);
  }
  return bytes;
}

}  // namespace infogeo

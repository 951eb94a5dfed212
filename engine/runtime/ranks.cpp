#include "engine/runtime/ranks.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstring>

#include "engine/runtime/detail/communicators.hpp"
#include "engine/runtime/detail/mpi_library.hpp"
#include "engine/runtime/signals.hpp"
#include "kernels/core/error.hpp"

namespace infogeo {

Ranks::Ranks()
    : launch_problem_(join_launched_job(Launcher::of_this_process())), ends_mpi_(mpi_has_started()) {
  if (ends_mpi_) take_part_in(MPI_Comm_c2f(MPI_COMM_WORLD));
}

Ranks::Ranks(std::optional<int> communicator) {
  if (communicator) take_part_in(*communicator);
}

std::optional<int> Ranks::callers_world() {
  if (mpi_has_ended()) return std::nullopt;
  const bool is_callers = mpi_has_started();
  const std::optional<std::string> problem = join_launched_job(Launcher::of_this_process());
  if (!is_callers && mpi_has_started()) {
    static const pid_t starter = getpid();
    std::atexit([] {
      if (getpid() == starter && !mpi_has_ended()) MPI_Finalize();
    });
  }
  if (problem) throw InputError(*problem);
  return mpi_has_started() ? std::optional<int>(MPI_Comm_c2f(MPI_COMM_WORLD)) : std::nullopt;
}

/// On a copy, so that no message of ours can meet one of the caller's.
void Ranks::take_part_in(int communicator) {
  if (!mpi_has_started() || mpi_has_ended() || MPI_Comm_f2c(communicator) == MPI_COMM_NULL)
    throw InputError("the communicator is null, or belongs to another MPI than " + mpi_version());
  communicators_ = std::make_unique<Communicators>();
  Communicators& all = *communicators_;
  MPI_Comm_dup(MPI_Comm_f2c(communicator), &all.world);
  MPI_Comm_set_errhandler(all.world, MPI_ERRORS_ARE_FATAL);
  MPI_Comm_rank(all.world, &rank_);
  MPI_Comm_size(all.world, &size_);
  MPI_Comm_dup(all.world, &all.failures);
  MPI_Comm_split_type(all.world, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &all.node);
  MPI_Comm_rank(all.node, &local_rank_);
  MPI_Comm_size(all.node, &local_size_);
  MPI_Comm_split(all.world, local_rank_ == 0 ? 0 : MPI_UNDEFINED, rank_, &all.node_leaders);
}

Ranks::~Ranks() {
  if (!communicators_ || mpi_has_ended()) return;
  if (!ends_mpi_) {
    Communicators& all = *communicators_;
    for (MPI_Comm* each : {&all.world, &all.node, &all.node_leaders, &all.failures}) {
      if (*each != MPI_COMM_NULL) MPI_Comm_free(each);
    }
    return;
  }
  // A launcher kills the other ranks as soon as one exits with a status, so the root must have spoken first.
  std::fflush(nullptr);
  MPI_Barrier(communicators_->world);
  MPI_Finalize();
}

bool Ranks::can_communicate() const { return !communicators_ || !mpi_has_ended(); }

// Every long loop comes through here or `share_failure`.
void Ranks::sum(std::span<std::int64_t> values) const {
  if (size_ == 1) throw_if_interrupted();
  if (size_ > 1) all_reduce(values, MPI_SUM, communicators_->world);
}

void Ranks::sum(std::span<float> values) const {
  if (size_ > 1) all_reduce(values, MPI_SUM, communicators_->world);
}

void Ranks::sum(std::span<double> values) const {
  if (size_ > 1) all_reduce(values, MPI_SUM, communicators_->world);
}

void Ranks::sum_on_node(std::span<std::int64_t> values) const {
  if (local_size_ > 1) all_reduce(values, MPI_SUM, communicators_->node);
}

void Ranks::max(std::span<std::int64_t> values) const {
  if (size_ > 1) all_reduce(values, MPI_MAX, communicators_->world);
}

void Ranks::unite(std::span<std::uint64_t> bits) const {
  if (size_ > 1) all_reduce(bits, MPI_BOR, communicators_->world);
}

std::int64_t Ranks::sum(std::int64_t value) const {
  sum(std::span(&value, 1));
  return value;
}

std::vector<std::int64_t> Ranks::from_each(std::int64_t value) const {
  std::vector<std::int64_t> values(size_);
  values[rank_] = value;
  sum(values);
  return values;
}

std::vector<std::string> Ranks::from_each(const std::string& text) const {
  const std::vector<char> joined = gather(std::vector(text.begin(), text.end()));
  std::string all(joined.begin(), joined.end());
  broadcast(all);
  std::vector<std::string> texts;
  std::size_t start = 0;
  for (const std::int64_t length : from_each(std::ssize(text))) {
    texts.push_back(all.substr(start, length));
    start += length;
  }
  return texts;
}

std::optional<int> Ranks::first_to_differ(std::int64_t value) const {
  const std::vector<std::int64_t> values = from_each(value);
  const auto other = std::ranges::find_if(values, [&](std::int64_t each) { return each != values[0]; });
  return other == values.end() ? std::nullopt : std::optional<int>(other - values.begin());
}

void Ranks::broadcast(std::string& text, int from) const {
  if (size_ == 1) return;
  Index length = std::ssize(text);
  MPI_Bcast(&length, 1, MPI_INT64_T, from, communicators_->world);
  text.resize(length);
  broadcast(std::as_writable_bytes(std::span(text)), from);
}

void Ranks::broadcast(std::span<std::byte> bytes, int from) const {
  for (Index first = 0; size_ > 1 && first < std::ssize(bytes); first += most_items_per_message) {
    const auto count = static_cast<int>(std::min(most_items_per_message, std::ssize(bytes) - first));
    MPI_Bcast(bytes.data() + first, count, MPI_BYTE, from, communicators_->world);
  }
}

void Ranks::shift(std::span<const std::byte> sent, std::span<std::byte> received, int distance) const {
  constexpr int tag = 2;
  while (!sent.empty() || !received.empty()) {
    const auto out = static_cast<int>(std::min(most_items_per_message, std::ssize(sent)));
    const auto in = static_cast<int>(std::min(most_items_per_message, std::ssize(received)));
    MPI_Sendrecv(sent.data(), out, MPI_BYTE, out > 0 ? neighbour(distance) : MPI_PROC_NULL, tag,
                 received.data(), in, MPI_BYTE, in > 0 ? neighbour(-distance) : MPI_PROC_NULL, tag,
                 communicators_->world, MPI_STATUS_IGNORE);
    sent = sent.subspan(out);
    received = received.subspan(in);
  }
}

std::vector<std::int64_t> Ranks::trade(std::vector<std::int64_t> for_each) const {
  if (size_ > 1)
    MPI_Alltoall(MPI_IN_PLACE, 1, MPI_INT64_T, for_each.data(), 1, MPI_INT64_T, communicators_->world);
  return for_each;
}

void Ranks::gather_bytes(const void* mine, const std::vector<std::int64_t>& sizes, void* all) const {
  auto* to = static_cast<char*>(all);
  for (int sender = 0; sender < size_; ++sender) {
    for (Index first = 0; first < sizes[sender]; first += most_items_per_message) {
      const auto count = static_cast<int>(std::min(most_items_per_message, sizes[sender] - first));
      if (is_root() && sender == 0) {
        std::memcpy(to, static_cast<const char*>(mine) + first, count);
      } else if (is_root()) {
        MPI_Recv(to, count, MPI_BYTE, sender, 0, communicators_->world, MPI_STATUS_IGNORE);
      } else if (sender == rank_) {
        MPI_Send(static_cast<const char*>(mine) + first, count, MPI_BYTE, 0, 0, communicators_->world);
      }
      if (is_root()) to += count;
    }
  }
}

std::string host_name() {
  char name[256] = {};
  gethostname(name, sizeof name - 1);
  return name;
}

namespace {

// Messages from one rank to another: a length, and then the bytes.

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

#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <numeric>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "kernels/core/range.hpp"

namespace infogeo {

struct Communicators;

/// The processes of a job. If there is only one, MPI is never started.
/// Every rank must make the same collective calls in the same order.
class Ranks {
 public:
  Ranks();
  /// For a calling program: this process alone, or the ranks of a communicator as MPI_Comm_c2f gives it.
  explicit Ranks(std::optional<int> communicator);
  /// The caller's world, if it has started MPI or has a launcher. MPI started here ends with the process.
  static std::optional<int> callers_world();
  Ranks(const Ranks&) = delete;
  Ranks& operator=(const Ranks&) = delete;
  ~Ranks();

  /// The message if a launcher started several processes that cannot be joined. Each is then alone.
  const std::optional<std::string>& launch_problem() const { return launch_problem_; }

  int rank() const { return rank_; }
  int size() const { return size_; }
  bool is_root() const { return rank_ == 0; }
  /// Among the ranks on this node.
  int local_rank() const { return local_rank_; }
  int local_size() const { return local_size_; }

  /// Collectives, in place. `sum` wraps around on overflow, and `unite` is a bitwise or.
  void sum(std::span<std::int64_t> values) const;
  void sum(std::span<float> values) const;
  void sum(std::span<double> values) const;
  void sum_on_node(std::span<std::int64_t> values) const;
  void max(std::span<std::int64_t> values) const;
  void unite(std::span<std::uint64_t> bits) const;
  std::int64_t sum(std::int64_t value) const;
  /// One value from each rank, on every rank.
  std::vector<std::int64_t> from_each(std::int64_t value) const;
  std::vector<std::string> from_each(const std::string& text) const;
  /// The first rank whose value is not the root's, if any.
  std::optional<int> first_to_differ(std::int64_t value) const;
  void barrier() const { sum(0); }
  /// A barrier that is slower, but takes no CPU time.
  void sleep_until_all_arrive() const {
    try_on_each([] {});
  }
  void broadcast(std::string& text, int from = 0) const;
  void broadcast(std::span<std::byte> bytes, int from = 0) const;

  /// The rank that lies so many places on, in a ring. `distance` may be negative.
  int neighbour(int distance) const { return (rank_ + distance + size_) % size_; }
  /// Sends to neighbour(distance), and receives from neighbour(-distance). Each pair must agree on the size.
  void shift(std::span<const std::byte> sent, std::span<std::byte> received, int distance) const;
  /// Takes a list for each rank, and returns the list that each had for this one.
  template <class T>
  std::vector<std::vector<T>> trade(const std::vector<std::vector<T>>& for_each) const {
    std::vector<std::int64_t> sizes;
    for (const std::vector<T>& list : for_each) sizes.push_back(std::ssize(list));
    sizes = trade(sizes);
    std::vector<std::vector<T>> lists(size_);
    lists[rank_] = for_each[rank_];
    for (int distance = 1; distance < size_; ++distance) {
      std::vector<T>& list = lists[neighbour(-distance)];
      list.resize(sizes[neighbour(-distance)]);
      shift(std::as_bytes(std::span(for_each[neighbour(distance)])), std::as_writable_bytes(std::span(list)),
            distance);
    }
    return lists;
  }
  /// An all-to-all of one number for each rank.
  std::vector<std::int64_t> trade(std::vector<std::int64_t> for_each) const;

  /// The ranks' values end to end on the root, and nothing on the others.
  template <class T>
  std::vector<T> gather(const std::vector<T>& values) const {
    std::vector<T> all;
    gather<T>(values, all);
    return all;
  }
  /// This form fills memory that may be used again.
  template <class T>
  void gather(std::span<const T> values, std::vector<T>& all) const {
    const std::vector<std::int64_t> sizes = from_each(static_cast<Index>(values.size_bytes()));
    all.resize(is_root() ? std::reduce(sizes.begin(), sizes.end()) / sizeof(T) : 0);
    gather_bytes(values.data(), sizes, all.data());
  }
  /// The ranks' values end to end, on every rank.
  template <class T>
  std::vector<T> join(const std::vector<T>& values) const {
    const std::vector<T> at_root = gather(values);
    std::string bytes(reinterpret_cast<const char*>(at_root.data()), at_root.size() * sizeof(T));
    broadcast(bytes);
    std::vector<T> all(bytes.size() / sizeof(T));
    bytes.copy(reinterpret_cast<char*>(all.data()), bytes.size());
    return all;
  }

  /// Run `work`, which makes no collective call, on each rank or on the root. If it throws anywhere, every
  /// rank throws the same, so all unwind and the job ends in good order. But if the others are still at work
  /// some seconds after one has failed, it ends the job as `fail` does.
  void on_each(const std::function<void()>& work) const;
  void on_root(const std::function<void()>& work) const;
  /// Like `on_each`, for work that may fail without ending the job: it waits for the others however long.
  void try_on_each(const std::function<void()>& work) const;
  /// Like `try_on_each`, for work in which ranks wait for each other outside MPI. The work gets a function
  /// that says whether another rank has failed, and should return once it does.
  void try_together(const std::function<void(const std::function<bool()>&)>& work) const;

  /// Ends a job that has failed on this rank, and has `message` printed once. Returns if all ranks failed
  /// together; otherwise it ends every rank, this one too, with `status`.
  void fail(const std::string& message, int status) const;
  /// Like `fail`, but silent if it returns.
  void end_job_unless_all_failed(const std::string& message, int status) const;
  /// False once the calling program has ended MPI.
  bool can_communicate() const;

  /// For a thread that may not call MPI. The launcher ends the other ranks.
  [[noreturn]] void exit_now(const std::string& message) const;

  /// Null without MPI.
  const Communicators* communicators() const { return communicators_.get(); }

  /// From one rank to another, in order. `send` may wait for the `receive`, which takes no CPU time to wait.
  void send(const std::string& bytes, int to) const;
  std::string receive(int from) const;

 private:
  void take_part_in(int communicator);
  void share_failure(const std::function<void()>& work, bool name_the_rank, double patience) const;
  void end_job(const std::string& message, int status, const std::function<bool()>& needless) const;
  std::string whereabouts() const;
  void gather_bytes(const void* mine, const std::vector<std::int64_t>& sizes, void* all) const;

  std::unique_ptr<Communicators> communicators_;
  std::optional<std::string> launch_problem_;
  bool ends_mpi_ = false;
  int rank_ = 0;
  int size_ = 1;
  int local_rank_ = 0;
  int local_size_ = 1;
};

std::string host_name();
/// The library's own first line.
std::string mpi_version();

/// Writes to standard error in the program's one format.
void print_error(const std::string& message);

}  // namespace infogeo

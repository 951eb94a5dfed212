// How a failure on some ranks becomes one message, and the end of the job.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "engine/io/output_file.hpp"
#include "engine/runtime/detail/communicators.hpp"
#include "engine/runtime/ranks.hpp"
#include "engine/runtime/signals.hpp"
#include "kernels/core/error.hpp"

namespace infogeo {

void Ranks::on_each(const std::function<void()>& work) const { share_failure(work, true, 5); }

void Ranks::on_root(const std::function<void()>& work) const {
  share_failure(is_root() ? work : [] {}, false, HUGE_VAL);
}

void Ranks::try_on_each(const std::function<void()>& work) const { share_failure(work, true, HUGE_VAL); }

void Ranks::try_together(const std::function<void(const std::function<bool()>&)>& work) const {
  if (size_ == 1) return work([] { return false; });
  constexpr int tag = 1;  // `end_job` has 0
  MPI_Comm failures = communicators_->failures;
  std::exception_ptr failure;
  std::vector<MPI_Request> notices;
  try {
    work([&] {
      int arrived = 0;
      MPI_Iprobe(MPI_ANY_SOURCE, tag, failures, &arrived, MPI_STATUS_IGNORE);
      return arrived != 0;
    });
  } catch (const Error&) {
    failure = std::current_exception();
    notices.resize(size_);
    for (int other = 0; other < size_; ++other)
      MPI_Isend(nullptr, 0, MPI_BYTE, other, tag, failures, &notices[other]);
  }
  for (std::int64_t unread = sum(failure ? 1 : 0); unread > 0; --unread)
    MPI_Recv(nullptr, 0, MPI_BYTE, MPI_ANY_SOURCE, tag, failures, MPI_STATUS_IGNORE);
  for (MPI_Request& notice : notices) MPI_Wait(&notice, MPI_STATUS_IGNORE);
  try_on_each([&] {
    if (failure) std::rethrow_exception(failure);
  });
}

void Ranks::share_failure(const std::function<void()>& work, bool name_the_rank, double patience) const {
  if (size_ == 1) {
    throw_if_interrupted();
    return work();
  }
  constexpr std::int64_t fine = -1;
  std::int64_t mine = fine;  // or else an ErrorCode
  std::string message;
  try {
    work();
    throw_if_interrupted();
  } catch (const Error& error) {
    mine = static_cast<std::int64_t>(error.code());
    message = error.message();
  }
  MPI_Request everyone_done = MPI_REQUEST_NULL;
  MPI_Ibarrier(communicators_->world, &everyone_done);
  if (!sleep_until_done(everyone_done, mine == fine ? HUGE_VAL : patience))
    end_job(message, static_cast<ErrorCode>(mine) == ErrorCode::failure ? 1 : 2,
            [&] { return sleep_until_done(everyone_done, 0); });
  const std::vector<std::int64_t> outcomes = from_each(mine);
  const auto first = std::ranges::find_if(outcomes, [](std::int64_t outcome) { return outcome != fine; });
  if (first == outcomes.end()) return;
  if (name_the_rank && std::ranges::count(outcomes, fine) > 0) message = whereabouts() + ", " + message;
  broadcast(message, static_cast<int>(first - outcomes.begin()));
  if (const auto code = static_cast<ErrorCode>(*first); code != ErrorCode::failure)
    throw InputError(message, code);
  throw Error(message);
}

std::string Ranks::whereabouts() const {
  return fmt::format("on rank {} of {} (node {})", rank_, size_, host_name());
}

void Ranks::fail(const std::string& message, int status) const {
  end_job_unless_all_failed(message, status);
  if (is_root()) print_error(message);
}

void Ranks::end_job_unless_all_failed(const std::string& message, int status) const {
  if (size_ == 1) return;
  MPI_Request everyone_failed = MPI_REQUEST_NULL;
  MPI_Ibarrier(communicators_->failures, &everyone_failed);
  if (!sleep_until_done(everyone_failed, 2.0))
    end_job(message, status, [&] { return sleep_until_done(everyone_failed, 0); });
}

/// For when the others are at work or waiting for us. The lowest rank that failed speaks, and ends the job,
/// unless `needless` says so at the last moment.
void Ranks::end_job(const std::string& message, int status, const std::function<bool()>& needless) const {
  std::vector<MPI_Request> notices(size_);
  for (int higher = rank_ + 1; higher < size_; ++higher) {
    MPI_Isend(nullptr, 0, MPI_BYTE, higher, 0, communicators_->failures, &notices[higher]);
  }
  MPI_Request lower_failed = MPI_REQUEST_NULL;
  MPI_Irecv(nullptr, 0, MPI_BYTE, MPI_ANY_SOURCE, 0, communicators_->failures, &lower_failed);
  const double patience = sleep_until_done(lower_failed, 0.5) ? 10 : 0;
  for (const Stopwatch waited; !needless(); std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
    if (waited.seconds() < patience) continue;
    print_error(whereabouts() + ", " + message);
    OutputFile::remove_leftovers();
    MPI_Abort(communicators_->world, status);
  }
}

void Ranks::exit_now(const std::string& message) const {
  print_error(whereabouts() + ", " + message);
  OutputFile::remove_leftovers();
  std::_Exit(1);
}

void print_error(const std::string& message) {
  std::string indented;
  for (const char character : worded(message))
    indented += character == '\n' ? "\n  " : std::string(1, character);
  std::fputs(fmt::format("infogeo: error: {}\n", indented).c_str(), stderr);
}

}  // namespace infogeo

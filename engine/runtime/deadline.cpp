#include "engine/runtime/deadline.hpp"

#include <algorithm>

#include "engine/runtime/slurm.hpp"

namespace infogeo {
namespace {

constexpr double slurm_margin = 5;    // its clock is not ours
constexpr double slurm_question = 6;  // what asking it may take

double exit_seconds(double deadline) { return std::min(0.25 + 0.02 * deadline, 30.0); }

}  // namespace

Deadline::Deadline(const Runtime& runtime, std::optional<double> time_limit, bool heeds_slurm)
    : runtime_(runtime) {
  std::optional<double> slurm_left;
  if (heeds_slurm && runtime.ranks().is_root()) {
    slurm_left = slurm_seconds_left_as_exported();
    // A job that outlives its exported end has been extended.
    if (slurm_left.value_or(0) <= 0) slurm_left = ask_slurm_for_seconds_left();
  }
  const std::vector<double> left = runtime.ranks().join(std::vector{
      time_limit.value_or(HUGE_VAL) - runtime.seconds_since_start(), slurm_left.value_or(HUGE_VAL)});
  time_limit_ = runtime.seconds_since_start() + left[0];
  slurm_end_ = runtime.seconds_since_start() + left[1] - slurm_margin;
}

bool Deadline::is_within(double seconds, int exits) const {
  const auto passes = [&](double end, double more) {
    return runtime_.seconds_since_start() + seconds + more + exits * exit_seconds(end) >= end;
  };
  const std::scoped_lock lock(mutex_);
  if (!is_confirmed_ && passes(slurm_end_, slurm_question)) ask_slurm();
  return passes(std::min(time_limit_, slurm_end_), 0);
}

void Deadline::ask_slurm() const {
  const double asked = runtime_.seconds_since_start();
  const std::optional<double> left = ask_slurm_for_seconds_left();
  const double end = left ? asked + *left - slurm_margin : slurm_end_;
  is_confirmed_ = end < slurm_end_ + 2 * slurm_margin;  // a later one is an extension, which may be repeated
  slurm_end_ = end;
}

}  // namespace infogeo

#pragma once

#include <memory>
#include <optional>
#include <string>

#include "engine/io/attributes.hpp"
#include "engine/io/choices.hpp"
#include "engine/io/output_file.hpp"
#include "engine/runtime/clock.hpp"
#include "engine/runtime/collective.hpp"
#include "engine/runtime/phases.hpp"
#include "engine/runtime/ranks.hpp"
#include "kernels/core/device.hpp"

namespace infogeo {

enum class DeviceChoice { automatic, cpu, cuda };
constexpr auto names_of(DeviceChoice /*unused*/) { return std::array{"auto", "cpu", "cuda"}; }

/// What every command takes.
struct RuntimeSettings {
  DeviceChoice device = DeviceChoice::automatic;
  std::optional<Index> threads;
  Index seed = 0;
  bool quiet = false;
  SumMethod collective = SumMethod::automatic;
  /// For a calling program: the GPU that holds its arrays, and what takes warnings in place of standard
  /// error.
  std::optional<int> gpu;
  std::function<void(const std::string&)> on_warning;
};

/// Where a command runs: its ranks, this rank's threads and device, and the way to its user.
class Runtime {
 public:
  /// Collective. Time limits count from the start of `since_start`.
  Runtime(const Ranks& ranks, RuntimeSettings settings, Stopwatch since_start = {});
  /// On a caller's device, which must outlive it. It shows no progress.
  Runtime(const Ranks& ranks, Device& device, Index seed = 0);
  /// For a part of a command that has ranks and a seed of its own. It shares the device, which must be open,
  /// and the clock, and shows no progress.
  Runtime(const Ranks& ranks, const Runtime& whole, Index seed);

  /// For a program of many commands: takes on these settings, unless they need another device. Collective.
  bool reuse_for(const RuntimeSettings& settings);

  const Ranks& ranks() const { return ranks_; }
  int threads() const { return threads_; }

  Index seed() const { return settings_.seed; }
  double seconds_since_start() const { return since_start_.seconds(); }

  /// Opened at first use, which is collective: all ranks take the same kind.
  Device& device();
  /// The device, or null if that is a CPU; then `why_no_gpu` says why, unless a CPU was asked for.
  Gpu* gpu();
  /// Null unless one has been opened.
  Gpu* opened_gpu() const { return gpu_; }
  const std::string& why_no_gpu() const { return why_no_gpu_; }
  /// This rank's share of them; 0 on a CPU.
  Index free_gpu_bytes();

  /// Says that a command's main work has no GPU path, whatever small kernels it launches.
  void note_host_work() { has_host_work_ = true; }
  /// The kind of device that has computed since the command began: "cpu" if a GPU was only at hand.
  /// Collective.
  std::string computing_device() const;

  /// The level that CPU kernels take. Collective.
  std::string simd_level() const;

  /// Started at first use, which is collective.
  const Collective& collective();
  /// Ends it now, where all ranks are, though arrays may keep the device for longer. Collective.
  void end_collective() { collective_.reset(); }
  Phases& phases();

  /// Whether this is the rank that shows progress.
  bool speaks() const { return ranks_.is_root() && !settings_.quiet; }
  /// A line on standard error, from the root. `--quiet` drops notes, but not warnings.
  void note(const std::string& text) const;
  void warn(const std::string& text) const;

 private:
  void open_gpu();

  const Ranks& ranks_;
  RuntimeSettings settings_;
  Stopwatch since_start_;
  int threads_;
  std::unique_ptr<Device> opened_;
  Device* device_ = nullptr;
  Gpu* gpu_ = nullptr;
  Index ranks_on_gpu_ = 1;
  Index launches_before_ = 0;
  bool has_host_work_ = false;
  std::string why_no_gpu_;
  std::optional<Collective> collective_;
  std::optional<Phases> phases_;
};

}  // namespace infogeo

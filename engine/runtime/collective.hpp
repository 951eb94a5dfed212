#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "engine/io/choices.hpp"
#include "engine/runtime/ranks.hpp"
#include "kernels/core/host_buffer.hpp"
#include "kernels/core/view.hpp"
#include "kernels/cuda_module.hpp"

namespace infogeo {

/// The all-reduce of a step's statistics, from device memory to device memory. The terms are integers, so
/// every way of adding them gives the same bits.
class FixedPointSum {
 public:
  virtual ~FixedPointSum() = default;

  /// Where this rank's kernels put their terms. Collective, with the same size on every rank.
  virtual View<std::int64_t> terms(Index size) = 0;

  /// The sum over ranks, for work queued until `terms` is called again. Collective.
  virtual View<const std::int64_t> total() = 0;
};

/// What goes to the rank `distance` places on, and what comes from the one as many places back. Each pair
/// must agree on the size.
struct Parcel {
  template <class Sent, class T>
    requires std::same_as<const Sent, const T>
  Parcel(View<Sent> out, View<T> in, int places)
      : sent{reinterpret_cast<const std::byte*>(out.data), {static_cast<Index>(out.bytes())}},
        received{reinterpret_cast<std::byte*>(in.data), {static_cast<Index>(in.bytes())}},
        distance(places) {}

  View<const std::byte> sent;
  View<std::byte> received;
  int distance;
};

/// By NCCL; by MPI, on the device's memory; staged, through the host's; or not at all, on one rank.
enum class SumMethod { automatic, nccl, mpi, staged, none };
constexpr auto names_of(SumMethod /*unused*/) { return std::array{"auto", "nccl", "mpi", "staged", "none"}; }

/// The way in which a job's devices sum their statistics, and send each other arrays.
class Collective {
 public:
  /// Collective. The automatic choice is the fastest that works. A method that bypasses
  /// the host is checked against the staged one. `gpu` is `device`, or null on a CPU.
  Collective(const Ranks& ranks, Device& device, Gpu* gpu, SumMethod wanted);

  SumMethod method() const { return method_; }
  /// Why the automatic choice passed over NCCL on several GPUs, or nothing.
  const std::string& why_not_nccl() const { return why_not_nccl_; }

  /// Must not outlive this object.
  std::unique_ptr<FixedPointSum> open_sum() const;

  /// Sums reals in the device's memory, in place. The rounding depends on the ranks and the method.
  template <std::floating_point Real>
  void sum(View<Real> values) const;

  /// Collective, and due before any `shift`: makes every link, and checks what it carries.
  void connect_pairs() const;
  /// In the device's memory and in the order of its queue. A distance of 0 is a copy. On a GPU the work that
  /// `meanwhile` queues may run beside the transfers, so it must leave their memory alone.
  void shift(std::span<const Parcel> parcels, const std::function<void()>& meanwhile = [] {}) const;

 private:
  void shift_by_mpi(const Parcel& parcel) const;
  SumMethod fastest_method();
  void start_nccl();
  bool mpi_reaches_device() const;
  void check_against_staged() const;

  const Ranks& ranks_;
  Device& device_;
  Gpu* gpu_;
  std::unique_ptr<NcclGroup> nccl_;
  mutable HostBuffer<std::byte> staging_;
  mutable bool has_pairs_ = false;
  std::string why_not_nccl_;
  SumMethod method_;
};

}  // namespace infogeo

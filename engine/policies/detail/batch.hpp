#pragma once

#include "engine/networks/passes.hpp"
#include "engine/policies/detail/player.hpp"

namespace infogeo::policies {

/// A matrix on a device, whose height changes from batch to batch.
class Rows {
 public:
  Rows(Device& device, Index columns) : memory_(device), columns_(columns) {}

  /// Forgets the contents. Even without rows it has an address.
  Block<double> resize(Index rows) {
    rows_ = rows;
    memory_.resize((rows + 1) * columns_);
    return block();
  }
  Block<double> block() const { return {memory_.view().data, rows_, columns_}; }
  std::vector<double> to_host() const {
    std::vector<double> values = memory_.to_host();
    values.resize(rows_ * columns_);
    return values;
  }

 private:
  Buffer<double> memory_;
  Index rows_ = 0;
  Index columns_;
};

/// This rank's share of an update's episodes, with a row for each step, and the policy that played them.
class Batch {
 public:
  Batch(const Policy& policy, const Player& player, Runtime& runtime);

  /// Takes the player's last episodes, of `all_steps` on all ranks. Each reward is less by `baseline`.
  void take(Index all_steps, double discount, double baseline);

  Runtime& runtime() const { return runtime_; }
  Device& device() const { return device_; }
  NetworkKernels<double>& kernels() const { return kernels_; }
  Index rows() const { return inputs_.block().rows; }
  Index all_steps() const { return all_steps_; }
  Block<const double> rewards() const { return rewards_.block(); }
  /// On the device: the discount of each step's successor, which is 0 after a terminal one.
  const double* discounts() const { return discounts_.view().data; }

  /// Each step's observation or the next one, squashed and followed by a one.
  void observe(Block<double> out, bool next) const;
  /// Decaying sums along each episode, in place.
  void trace(Block<double> values, double decay, bool backwards) const;
  /// Each step's gradient of its action's log probability.
  void write_scores(Block<double> out);

  // The rest are collective, and give means over the steps of all ranks.

  /// The scores times `advantages`, which are on the device.
  Vector gradient(const double* advantages);
  Vector times_fisher(const Vector& direction);
  /// KL(policy, other)
  double divergence_to(const Vector& other);
  /// The products of each column of a with each of b.
  Vector mean_products(Block<const double> a, Block<const double> b);

 private:
  steps::Choices choices(const networks::Passes<double>& passes, const Buffer<double>& parameters) const;
  Block<const double> ones() const { return inputs_.block().some_columns(policy_.spaces.observations, 1); }
  void find_scores(const double* weights);
  Vector mean_of_sums();

  const Policy& policy_;
  const Player& player_;
  Runtime& runtime_;
  Device& device_;
  NetworkKernels<double>& kernels_;
  Index all_steps_ = 0;
  std::vector<std::int32_t> host_firsts_;
  Buffer<std::int32_t> firsts_;
  Buffer<std::int32_t> places_;  // in the player's log
  Buffer<double> discounts_;
  Rows inputs_;
  Rows actions_;
  Rows rewards_;
  Rows by_log_sigmas_;
  Rows divergences_;
  Buffer<double> parameters_;
  Buffer<double> other_;
  Buffer<double> sums_;
  networks::Passes<double> passes_;
  networks::Passes<double> other_passes_;
};

}  // namespace infogeo::policies

#pragma once

// Blocks of a network's Fisher information, from its layers' inputs and deltas in a device's memory. Real is
// float or double.

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "infogeo/communicator.hpp"
#include "infogeo/device.hpp"
#include "infogeo/view.hpp"

namespace infogeo::fisher {

/// With a row's inputs a and deltas d, a layer's gradient g is d a^T, by rows. The results are means over
/// rows.
enum class Form : std::uint8_t {
  kronecker,  // a a^T and then d d^T, for each layer
  blocks,     // g g^T for each layer
  exact,      // one matrix, of all the layers' g end to end
  diagonal,   // the squares of g for each layer, [outputs, inputs]
};

struct Layer {
  Index outputs;
  Index inputs;
  /// Appends a one to each row's inputs, so the results have one more input.
  bool has_bias = false;
};

/// What `finish` can give beside the matrices: for each of them a view in the device's memory, or no views.
template <class Real>
struct Analysis {
  /// In descending order: as many as a matrix has rows, or as a diagonal has entries.
  std::span<const View<Real>>
      eigenvalues{};  // NOLINT(*-member-init): so that -Wextra lets callers leave it out
  /// Of the Fisher plus `damping` times the identity. Kronecker factors share the damping.
  std::span<const View<Real, 2>> inverses{};  // NOLINT(*-member-init)
  double damping = 0;
};

/// Each rank adds its own rows, in any number of batches, and one all-reduce sums them. The calls are queued
/// on the device's stream, and allocate nothing once a batch as large has been added. Shapes that do not fit
/// throw an InputError before anything is queued. Values are not checked, so a NaN reaches the results.
template <class Real>
class Assembly {
 public:
  using Batch = std::span<const View<const Real, 2>>;

  /// The device must outlive it. Collective.
  Assembly(Device& device, Form form, std::span<const Layer> layers, const Communicator& communicator = {});
  Assembly(Assembly&&) noexcept;
  Assembly& operator=(Assembly&&) noexcept;
  ~Assembly();

  /// The shape of each result.
  const std::vector<std::array<Index, 2>>& shapes() const;
  /// For each layer, [rows, inputs] and [rows, outputs].
  void add(Batch inputs, Batch deltas);
  /// Writes the results to `out`, and starts afresh. Returns the rows of all ranks. Collective.
  Index finish(std::span<const View<Real, 2>> out);
  /// This form allocates, and waits for the device. It throws an InputError, and starts afresh too, if a
  /// matrix is not finite or has no inverse.
  Index finish(std::span<const View<Real, 2>> out, const Analysis<Real>& analysis);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace infogeo::fisher

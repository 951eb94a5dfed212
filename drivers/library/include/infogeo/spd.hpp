#pragma once

// Batches of symmetric matrices, [batch, n, n], in a device's memory. Real is float or double.
//
// But for `mean`, a call is queued on the device's stream and never waits for it. Once a call of its shape
// has been made, it allocates nothing. An item's result depends on that item alone. Shapes that do not fit,
// or an output that overlaps an input, throw an InputError before anything is queued.

#include <cstdint>
#include <optional>
#include <span>
#include <type_traits>

#include "infogeo/communicator.hpp"
#include "infogeo/device.hpp"
#include "infogeo/status.hpp"
#include "infogeo/view.hpp"

namespace infogeo::spd {

/// Input matrices, in the output's precision.
template <class Real>
using Matrices = View<const std::type_identity_t<Real>, 3>;

/// A bad item's result is NaN. These say more of it, in the device's memory. Either may be left out.
struct Findings {
  View<Status> statuses{};            // [batch], overwritten
  std::int64_t* bad_items = nullptr;  // grows by their number, so that one count may serve many calls
};

/// Functions of the eigenvalues, which but for `expm` must be positive. The results are symmetric bit for
/// bit. About 10 n^3 flops a matrix.
template <class Real>
void logm(Device& device, Matrices<Real> a, View<Real, 3> out, const Findings& findings = {});
template <class Real>
void expm(Device& device, Matrices<Real> a, View<Real, 3> out, const Findings& findings = {});
template <class Real>
void sqrtm(Device& device, Matrices<Real> a, View<Real, 3> out, const Findings& findings = {});
template <class Real>
void invsqrtm(Device& device, Matrices<Real> a, View<Real, 3> out, const Findings& findings = {});
template <class Real>
void powm(Device& device, Matrices<Real> a, double exponent, View<Real, 3> out,
          const Findings& findings = {});

/// out[i] = |log(a[i]^(-1/2) b[i] a[i]^(-1/2))|, the affine-invariant distance. A batch of one matrix serves
/// every item of the other.
template <class Real>
void distance(Device& device, Matrices<Real> a, Matrices<Real> b, View<Real> out,
              const Findings& findings = {});

struct MeanOptions {
  /// On the host, one for each matrix; or none.
  std::span<const double> weights{};  // NOLINT(*-member-init): so that -Wextra lets callers leave it out
  /// The gradient's norm at which it ends, over the matrices' spread. By default 1e-12, or 1e-6 for float.
  std::optional<double> tolerance = std::nullopt;
  Index max_iterations = 200;
  Communicator communicator{};
};

struct MeanResult {
  double variance;  // the weighted mean of the squared distances
  double gradient_norm;
  Index iterations;
};

/// The affine-invariant Karcher mean of all ranks' matrices, of which a rank may have none. It waits for the
/// device in each iteration, and takes three times the memory of `a`. A bad matrix throws an InputError that
/// names it, and a mean that does not converge an Error. Collective.
template <class Real>
MeanResult mean(Device& device, Matrices<Real> a, View<Real, 2> out, const MeanOptions& options = {});

}  // namespace infogeo::spd

#include "infogeo/spd.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "engine/io/errors.hpp"
#include "kernels/cpu_device.hpp"
#include "kernels/matrices.hpp"

namespace infogeo::spd {
namespace {

template <class T, int rank>
std::string shape_of(View<T, rank> view) {
  return fmt::format("[{}]", fmt::join(view.extents, ", "));
}

/// Checks a call's arguments, and lends it OpenBLAS.
class Call {
 public:
  template <class Real, int rank>
  Call(const char* name, Device& device, View<Real, rank> out, const Findings& findings)
      : name_(name),
        batch_(out.extents[0]),
        out_{reinterpret_cast<const std::byte*>(out.data), {static_cast<Index>(out.bytes())}},
        findings_(findings) {
    if (batch_ < 0 || (batch_ > 0 && out.data == nullptr))
      refuse(fmt::format("out has the shape {}, and no memory", shape_of(out)));
    if (findings.statuses.data != nullptr && findings.statuses.size() != batch_)
      refuse(fmt::format("there are {} statuses for {} results", findings.statuses.size(), batch_));
    if (device.is_host()) blas_.emplace();
  }

  [[noreturn]] void refuse(const std::string& reason) const {
    throw input_error("spd::{}: {}", name_, reason);
  }

  /// One matrix serves every item.
  template <class Real>
  Rows<const Real> input(const char* label, View<const Real, 3> matrices) const {
    const auto [count, n, columns] = matrices.extents;
    if (n != columns || n < 1 || n > largest_matrix)
      refuse(fmt::format("{} has the shape {}, and needs square matrices of 1 to {} rows", label,
                         shape_of(matrices), largest_matrix));
    if (count != batch_ && count != 1)
      refuse(fmt::format("{} has {} matrices for {} results", label, count, batch_));
    if (batch_ > 0 && matrices.data == nullptr) refuse(fmt::format("{} has no memory", label));
    const auto* first = reinterpret_cast<const std::byte*>(matrices.data);
    if (batch_ > 0 && std::less()(first, out_.data + out_.size()) &&
        std::less()(out_.data, first + matrices.bytes()))
      refuse(fmt::format("out overlaps {}", label));
    return {matrices.data, count == 1 ? 0 : n * n};
  }

  /// For the items from `first` on.
  template <class Real>
  SettleItems<Real> settle(View<const Status, 2> found, Index first, Rows<Real> results) const {
    Status* statuses = findings_.statuses.data;
    return {found, results, results.stride, statuses != nullptr ? statuses + first : nullptr,
            findings_.bad_items};
  }

 private:
  const char* name_;
  Index batch_;
  View<const std::byte> out_;
  Findings findings_;
  std::optional<cpu::BorrowedBlas> blas_;
};

/// A batch goes in pieces that share the workspace.
Index piece_of(Index batch, Index bytes_per_item, const Device& device) {
  return std::min(batch, ceil_div(Index{1} << (device.is_host() ? 25 : 27), bytes_per_item));
}

template <class Real>
void apply(const char* name, SpectralFunction function, Device& device, View<const Real, 3> a,
           View<Real, 3> out, const Findings& findings) {
  const Call call(name, device, out, findings);
  if (!std::ranges::equal(a.extents, out.extents))
    call.refuse(fmt::format("a has the shape {}, and out {}", shape_of(a), shape_of(out)));
  if (!(std::abs(function.exponent) <= 1e6))
    call.refuse(fmt::format("the exponent is {}, and must be from -1e6 to 1e6", function.exponent));
  const Rows<const Real> matrices = call.input("a", a);
  const auto n = static_cast<int>(a.extents[1]);
  const Index size = Index{n} * n;
  const Index checks = function.kind == SpectralFunction::log ? 1 : 2;  // a logarithm may be 0
  const Index piece = piece_of(a.extents[0], checks * Index{sizeof(Status)}, device);
  auto* memory = static_cast<Status*>(device.workspace(checks * piece * sizeof(Status)));
  MatrixKernels<Real>& kernels = device.matrices<Real>();
  for (Index first = 0; first < a.extents[0]; first += piece) {
    const Index count = std::min(piece, a.extents[0] - first);
    const View<Status, 2> found{memory, {checks, count}};
    const Rows<Real> results{out.data + first * size, size};
    kernels.decompose({matrices.from(first), count, n, epsilon_of<Real>, found[0]}, function, {results});
    if (checks > 1) kernels.for_each_cell(count, FindUnderflow<Real>{results, size, found[1]});
    kernels.for_each_cell(count, call.settle<Real>(found, first, results));
  }
}

}  // namespace

template <class Real>
void logm(Device& device, Matrices<Real> a, View<Real, 3> out, const Findings& findings) {
  apply("logm", {SpectralFunction::log}, device, a, out, findings);
}

template <class Real>
void expm(Device& device, Matrices<Real> a, View<Real, 3> out, const Findings& findings) {
  apply("expm", {SpectralFunction::exp}, device, a, out, findings);
}

template <class Real>
void sqrtm(Device& device, Matrices<Real> a, View<Real, 3> out, const Findings& findings) {
  apply("sqrtm", {SpectralFunction::sqrt}, device, a, out, findings);
}

template <class Real>
void invsqrtm(Device& device, Matrices<Real> a, View<Real, 3> out, const Findings& findings) {
  apply("invsqrtm", {SpectralFunction::inverse_sqrt}, device, a, out, findings);
}

template <class Real>
void powm(Device& device, Matrices<Real> a, double exponent, View<Real, 3> out, const Findings& findings) {
  apply("powm", {SpectralFunction::power, exponent}, device, a, out, findings);
}

// A cross-graded pair keeps its accuracy only with its channels in order, and the host may not wait to learn
// which those are. So every pair is copied, and factored by itself.
template <class Real>
void distance(Device& device, Matrices<Real> a, Matrices<Real> b, View<Real> out, const Findings& findings) {
  const Call call("distance", device, out, findings);
  const Pairs<Real> all{call.input("a", a), call.input("b", b)};
  if (a.extents[1] != b.extents[1])
    call.refuse(fmt::format("a has the shape {}, and b {}", shape_of(a), shape_of(b)));
  const auto n = static_cast<int>(a.extents[1]);
  const Index size = Index{n} * n;
  const Index record = Factored::parts * size;
  constexpr Index checks = 3;  // of a, of b and of the result
  const Index reals = size + 2 * record;
  const Index bytes = reals * Index{sizeof(Real)} + (n + 1 + checks) * Index{sizeof(std::int32_t)};
  const Index piece = piece_of(out.size(), bytes, device);
  const Rows<Real> ordered{static_cast<Real*>(device.workspace(piece * bytes)), size};
  const Rows<Real> factors{ordered[piece], 2 * record};
  const Rows<std::int32_t> places{reinterpret_cast<std::int32_t*>(factors[piece]), n};
  std::int32_t* marks = places[piece];

  MatrixKernels<Real>& kernels = device.matrices<Real>();
  for (Index first = 0; first < out.size(); first += piece) {
    const Index count = std::min(piece, out.size() - first);
    const View<Status, 2> found{reinterpret_cast<Status*>(marks + piece), {checks, count}};
    const Pairs<Real> pairs{all.a.from(first), all.b.from(first), count};
    kernels.for_each_cell(count, FindCrossGraded<Real>{pairs, n, marks});
    kernels.for_each_cell(count, RankChannels<Real>{pairs, n, marks, places});
    for (const Index side : {0, 1}) {
      kernels.for_each_cell(count, MoveChannels<Real>{side == 0 ? pairs.a : pairs.b, n, places, ordered});
      kernels.factor({ordered, count, n, epsilon_of<Real>, found[side]}, factors.field(side * record));
    }
    const Rows<Real> results{out.data + first, 1};
    kernels.relate({factors, factors.field(record), count}, n, {}, results.data);
    kernels.for_each_cell(count, FindNotFinite<Real>{results, 1, found[2]});
    kernels.for_each_cell(count, call.settle<Real>(found, first, results));
  }
}

template void logm(Device&, Matrices<float>, View<float, 3>, const Findings&);
template void logm(Device&, Matrices<double>, View<double, 3>, const Findings&);
template void expm(Device&, Matrices<float>, View<float, 3>, const Findings&);
template void expm(Device&, Matrices<double>, View<double, 3>, const Findings&);
template void sqrtm(Device&, Matrices<float>, View<float, 3>, const Findings&);
template void sqrtm(Device&, Matrices<double>, View<double, 3>, const Findings&);
template void invsqrtm(Device&, Matrices<float>, View<float, 3>, const Findings&);
template void invsqrtm(Device&, Matrices<double>, View<double, 3>, const Findings&);
template void powm(Device&, Matrices<float>, double, View<float, 3>, const Findings&);
template void powm(Device&, Matrices<double>, double, View<double, 3>, const Findings&);
template void distance(Device&, Matrices<float>, Matrices<float>, View<float>, const Findings&);
template void distance(Device&, Matrices<double>, Matrices<double>, View<double>, const Findings&);

}  // namespace infogeo::spd

// The typed SPD calls, for NumPy arrays so small that a command's set-up would outweigh its work. They answer
// None where the command has more to do or to say: other layouts and types, rounded input, and bad items.

#include "drivers/python/spd_calls.hpp"

#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "drivers/python/gil.hpp"
#include "engine/io/table/printed_digits.hpp"
#include "engine/runtime/cpus.hpp"
#include "infogeo/error.hpp"
#include "infogeo/spd.hpp"

namespace infogeo::python {
namespace {

/// The call takes a second or so at most, so it need not listen for Ctrl-C.
constexpr Index most_values = Index{1} << 19;

template <class Real>
using Given = nb::ndarray<const Real, nb::c_contig, nb::device::cpu>;

/// Each thread has its own, so that they do not take turns.
Device& cpu_of_this_thread(std::optional<int> threads) {
  static const int usual = cpus_of_this_rank(Ranks(std::nullopt));
  thread_local std::pair<int, std::unique_ptr<Device>> last;
  if (const int wanted = threads.value_or(usual); last.first != wanted) last = {wanted, open_cpu(wanted)};
  return *last.second;
}

template <class Real>
std::optional<View<const Real, 3>> plain_matrices(const Given<Real>& given) {
  const auto size = static_cast<Index>(given.size());
  if (given.ndim() < 2 || size == 0 || size > most_values ||
      reinterpret_cast<std::uintptr_t>(given.data()) % sizeof(Real) != 0)
    return std::nullopt;
  const auto n = static_cast<Index>(given.shape(given.ndim() - 1));
  if (n != static_cast<Index>(given.shape(given.ndim() - 2))) return std::nullopt;
  const View<const Real, 3> matrices{given.data(), {size / (n * n), n, n}};
  if constexpr (std::is_same_v<Real, double>) {
    const View<const double, 3> first = matrices.slice(0, items_to_survey(matrices.extents[0], n * n));
    if (rounding_of_doubles({first.data, static_cast<std::size_t>(first.size())})) return std::nullopt;
  }
  return matrices;
}

/// `call(device, out, findings)` fills a new array, which has the axes `first` to `last` of `like`.
template <class Real, class Call>
nb::object result_of(const Given<Real>& like, std::size_t first, std::size_t last, std::optional<int> threads,
                     const Call& call) {
  const std::vector<std::size_t> shape(like.shape_ptr() + first, like.shape_ptr() + last);
  std::size_t size = 1;
  for (const std::size_t extent : shape) size *= extent;
  auto* values = new Real[size];
  const nb::capsule owner(values, [](void* memory) noexcept { delete[] static_cast<Real*>(memory); });
  std::int64_t bad_items = 0;
  interruptibly([&] { call(cpu_of_this_thread(threads), values, spd::Findings{.bad_items = &bad_items}); });
  if (bad_items > 0) return nb::none();
  return nb::ndarray<nb::numpy, Real>(values, shape.size(), shape.data(), owner).cast();
}

template <class Real>
using Function = void (*)(Device&, spd::Matrices<Real>, View<Real, 3>, const spd::Findings&);

template <class Real>
void bind_precision(nb::module_& module) {
  const auto bind = [&](const char* name, Function<Real> function) {
    const auto apply = [function](const Given<Real>& given, std::optional<int> threads) {
      const auto a = plain_matrices(given);
      if (!a) return nb::object(nb::none());
      return result_of(given, 0, given.ndim(), threads,
                       [&](Device& device, Real* out, const spd::Findings& findings) {
                         function(device, *a, {out, {a->extents[0], a->extents[1], a->extents[2]}}, findings);
                       });
    };
    module.def(name, apply, nb::arg("a").noconvert(), nb::arg("threads").none());
  };
  bind("logm", spd::logm<Real>);
  bind("expm", spd::expm<Real>);
  bind("sqrtm", spd::sqrtm<Real>);
  bind("invsqrtm", spd::invsqrtm<Real>);

  const auto mean = [](const Given<Real>& given, std::optional<int> threads) {
    const auto a = plain_matrices(given);
    if (!a || given.ndim() != 3) return nb::object(nb::none());
    const Index n = a->extents[1];
    return result_of(given, 1, 3, threads, [&](Device& device, Real* out, const spd::Findings& findings) {
      try {
        spd::mean<Real>(device, *a, {out, {n, n}});
      } catch (const Error&) {
        ++*findings.bad_items;
      }
    });
  };
  module.def("mean", mean, nb::arg("a").noconvert(), nb::arg("threads").none());

  const auto distance = [](const Given<Real>& first, const Given<Real>& second, std::optional<int> threads) {
    const auto a = plain_matrices(first);
    const auto b = plain_matrices(second);
    const auto& [fewer, more] =
        std::minmax(first, second, [](const auto& x, const auto& y) { return x.ndim() < y.ndim(); });
    const bool pairs_up = fewer.ndim() == 2 || std::equal(fewer.shape_ptr(), fewer.shape_ptr() + fewer.ndim(),
                                                          more.shape_ptr(), more.shape_ptr() + more.ndim());
    if (!a || !b || !pairs_up || a->extents[1] != b->extents[1]) return nb::object(nb::none());
    return result_of(
        more, 0, more.ndim() - 2, threads, [&](Device& device, Real* out, const spd::Findings& findings) {
          spd::distance<Real>(device, *a, *b, {out, {std::max(a->extents[0], b->extents[0])}}, findings);
        });
  };
  module.def("distance", distance, nb::arg("a").noconvert(), nb::arg("b").noconvert(),
             nb::arg("threads").none());
}

}  // namespace

void bind_spd_calls(nb::module_& module) {
  bind_precision<double>(module);
  bind_precision<float>(module);
}

}  // namespace infogeo::python

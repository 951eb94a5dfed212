// The typed calls on Python's arrays. Each returns false where the command has more to do or to say:
// other layouts and types, rounded input, and bad items.

#include "drivers/python/direct_calls.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <optional>
#include <variant>
#include <vector>

#include "drivers/python/conversions.hpp"
#include "drivers/python/gil.hpp"
#include "engine/io/table/printed_digits.hpp"
#include "engine/networks/prediction.hpp"
#include "engine/runtime/placement.hpp"
#include "infogeo/error.hpp"
#include "infogeo/fisher.hpp"
#include "infogeo/spd.hpp"
#include "kernels/callers_context.hpp"
#include "kernels/core/buffer.hpp"
#include "kernels/cuda_module.hpp"
#include "kernels/matrices/spd_rules.hpp"
#include "kernels/spd.hpp"

namespace infogeo::python {
namespace {

using Output = nb::ndarray<>;

/// A device on one of PyTorch's or CuPy's streams, which it keeps alive.
class Stream {
 public:
  Stream(int ordinal, std::uintptr_t handle, nb::object owner) : owner_(std::move(owner)), ordinal_(ordinal) {
    const CallersContext context;
    cuda_module().make_current(ordinal);
    device_ = open_gpu(reinterpret_cast<void*>(handle));  // NOLINT(performance-no-int-to-ptr)
    bad_items_.emplace(*device_, std::span(&reported_, 1));
  }

  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() {
    const CallersContext context;
    try {
      cuda_module().make_current(ordinal_);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the driver has gone, and the memory with it
    }
    bad_items_.reset();
    device_.reset();
  }

  /// Whether `work(device, bad_items)` succeeds with no bad item. It waits for this stream alone.
  template <class Work>
  bool run(const Work& work) {
    const CallersContext context;
    cuda_module().make_current(ordinal_);
    const bool is_done = work(*device_, bad_items_->view().data);
    const std::int64_t before = std::exchange(reported_, bad_items_->to_host()[0]);
    return is_done && reported_ == before;
  }

 private:
  nb::object owner_;
  int ordinal_;
  std::int64_t reported_ = 0;
  std::unique_ptr<Device> device_;
  std::optional<Buffer<std::int64_t>> bad_items_;  // counts on from call to call
};

/// A number of the CPU's threads, with 0 for the usual number; or a stream.
using Place = std::variant<int, Stream*>;

/// Each thread has its own, so that they do not take turns.
Device& cpu_of_this_thread(int threads) {
  static const int usual = cpus_of_this_rank(Ranks(std::nullopt));
  thread_local std::pair<int, std::unique_ptr<Device>> last;
  if (const int wanted = threads > 0 ? threads : usual; last.first != wanted)
    last = {wanted, open_cpu(wanted)};
  return *last.second;
}

/// Calls `work(device, out, bad_items)`, with `out` as floats or doubles.
template <class Work>
bool run_at(Place place, const Output& out, const Work& work) {
  const auto in_precision = [&](Device& device, std::int64_t* bad_items) {
    return out.dtype() == nb::dtype<float>() ? work(device, static_cast<float*>(out.data()), bad_items)
                                             : work(device, static_cast<double*>(out.data()), bad_items);
  };
  bool is_done = false;
  interruptibly([&] {
    if (Stream** stream = std::get_if<Stream*>(&place)) {
      is_done = (*stream)->run(in_precision);
    } else {
      std::int64_t bad_items = 0;
      is_done = in_precision(cpu_of_this_thread(std::get<int>(place)), &bad_items) && bad_items == 0;
    }
  });
  return is_done;
}

template <class Real>
bool is_packed(const AnyArray& given) {
  if (given.dtype() != nb::dtype<Real>() ||
      reinterpret_cast<std::uintptr_t>(given.data()) % sizeof(Real) != 0)
    return false;
  Index size = 1;
  for (std::size_t axis = given.ndim(); axis-- > 0; size *= static_cast<Index>(given.shape(axis))) {
    if (given.shape(axis) > 1 && given.stride(axis) != size) return false;
  }
  return size > 0;
}

/// Nothing unless the array holds square matrices of Real, packed, and with all their digits.
template <class Real>
std::optional<View<const Real, 3>> plain_matrices(const AnyArray& given, Device& device) {
  const std::size_t rank = given.ndim();
  if (!is_packed<Real>(given) || rank < 2 || given.shape(rank - 1) != given.shape(rank - 2))
    return std::nullopt;
  const auto size = static_cast<Index>(given.size());
  const auto n = static_cast<Index>(given.shape(rank - 1));
  if (n > largest_matrix) return std::nullopt;
  const View<const Real, 3> matrices{static_cast<const Real*>(given.data()), {size / (n * n), n, n}};
  if constexpr (std::is_same_v<Real, double>) {
    const View<const double, 3> first = matrices.slice(0, items_to_survey(matrices.extents[0], n * n));
    std::vector<double> copy(device.is_host() ? 0 : first.size());
    if (!device.is_host()) device.read(copy.data(), first.data, first.bytes());
    if (rounding_of_doubles(
            {device.is_host() ? first.data : copy.data(), static_cast<std::size_t>(first.size())}))
      return std::nullopt;
  }
  return matrices;
}

/// `function(device, a, out, findings)` is a matrix function in either precision.
template <class Function>
bool apply(const AnyArray& given, const Output& out, Place place, const Function& function) {
  return run_at(place, out, [&]<class Real>(Device& device, Real* results, std::int64_t* bad_items) {
    const auto a = plain_matrices<Real>(given, device);
    if (!a || out.size() != given.size()) return false;
    function(device, *a, View<Real, 3>{results, {a->extents[0], a->extents[1], a->extents[2]}},
             spd::Findings{.bad_items = bad_items});
    return true;
  });
}

template <class Function>
void bind_function(nb::module_& module, const char* name, Function function) {
  module.def(name, [function](const AnyArray& a, const Output& out, Place place) {
    return apply(a, out, place, function);
  });
}

bool power(double exponent, const AnyArray& given, const Output& out, Place place) {
  return apply(given, out, place, [&](Device& device, auto a, auto results, const spd::Findings& findings) {
    spd::powm(device, a, exponent, results, findings);
  });
}

/// The weights on the host, scaled as the command scales them. Empty unless they are a packed vector.
template <class Real>
std::vector<double> plain_weights(const AnyArray& given, Device& device) {
  if (given.ndim() != 1 || !is_packed<Real>(given)) return {};
  std::vector<Real> stored(given.size());
  if (given.device_type() == nb::device::cpu::value) {
    std::copy_n(static_cast<const Real*>(given.data()), stored.size(), stored.begin());
  } else {
    device.read(stored.data(), given.data(), given.nbytes());
  }
  std::vector<double> weights(stored.begin(), stored.end());
  const double unit = binade(std::ranges::max(weights));
  for (double& weight : weights) weight /= unit;
  return weights;
}

bool mean(const AnyArray& given, const AnyArray* weighted_by, const Output& out, Place place) {
  return run_at(place, out, [&]<class Real>(Device& device, Real* result, std::int64_t* /*bad_items*/) {
    const auto a = plain_matrices<Real>(given, device);
    if (!a || given.ndim() != 3 || out.size() != given.size() / given.shape(0)) return false;
    std::vector<double> weights;
    if (weighted_by != nullptr) {
      weights = weighted_by->dtype() == nb::dtype<float>() ? plain_weights<float>(*weighted_by, device)
                                                           : plain_weights<double>(*weighted_by, device);
      if (weights.empty()) return false;
    }
    try {
      spd::mean<Real>(device, *a, {result, {a->extents[1], a->extents[2]}}, {.weights = weights});
    } catch (const Error&) {
      return false;
    }
    return true;
  });
}

bool distance(const AnyArray& first, const AnyArray& second, const Output& out, Place place) {
  return run_at(place, out,
                [&]<class Real>(Device& device, Real* results,
                                std::int64_t* bad_items) {  // NOLINT(*-non-const-parameter)
                  const auto a = plain_matrices<Real>(first, device);
                  const auto b = plain_matrices<Real>(second, device);
                  if (!a || !b || a->extents[1] != b->extents[1]) return false;
                  spd::distance<Real>(device, *a, *b, {results, {static_cast<Index>(out.size())}},
                                      {.bad_items = bad_items});
                  return true;
                });
}

struct FisherRequest {
  fisher::Form form;
  bool has_biases;
  bool with_spectra;
  std::optional<double> damping;
};

/// `sides` has each layer's inputs and then its deltas. `out` gets each matrix, its eigenvalues and its
/// inverse, end to end. Returns whether they fit it.
template <class Real>
bool assemble(const FisherRequest& request, const std::vector<View<const Real, 2>>& sides, View<Real> out,
              Device& device) {
  std::vector<fisher::Layer> layers;
  Index width = 0;
  for (std::size_t k = 0; k < sides.size(); k += 2) {
    layers.push_back({sides[k + 1].extents[1], sides[k].extents[1], request.has_biases});
    width += layers.back().outputs + layers.back().inputs + (request.has_biases ? 1 : 0);
  }
  fisher::Assembly<Real> assembly(device, request.form, layers);
  // The command's batches, on which the last bits depend.
  const Index batch = networks::rows_at_once(std::max<Index>(width, 1), device);
  for (Index first = 0, rows = sides[0].extents[0]; first < rows; first += batch) {
    std::array<std::vector<View<const Real, 2>>, 2> some;
    for (std::size_t k = 0; k < sides.size(); ++k)
      some[k % 2].push_back(sides[k].slice(first, std::min(batch, rows - first)));
    assembly.add(some[0], some[1]);
  }

  std::vector<View<Real, 2>> matrices;
  std::vector<View<Real>> eigenvalues;
  std::vector<View<Real, 2>> inverses;
  Index used = 0;
  const auto next = [&](Index size) { return out.data + std::exchange(used, used + size); };
  for (const auto& [rows, columns] : assembly.shapes()) {
    const Index order = request.form == fisher::Form::diagonal ? rows * columns : rows;
    matrices.push_back({next(rows * columns), {rows, columns}});
    if (request.with_spectra) eigenvalues.push_back({next(order), {order}});
    if (request.damping) inverses.push_back({next(rows * columns), {rows, columns}});
  }
  if (used != out.size()) return false;
  assembly.finish(matrices, {eigenvalues, inverses, request.damping.value_or(0)});
  return true;
}

bool fisher_blocks(int form, bool has_biases, bool with_spectra, std::optional<double> damping,
                   const std::vector<AnyArray>& arrays, const Output& out, Place place) {
  if (arrays.empty() || arrays.size() % 2 != 0) return false;
  return run_at(place, out, [&]<class Real>(Device& device, Real* results, std::int64_t* /*bad_items*/) {
    std::vector<View<const Real, 2>> sides;
    for (const AnyArray& array : arrays) {
      if (!is_packed<Real>(array) || array.ndim() < 2) return false;
      const auto width = static_cast<Index>(array.shape(array.ndim() - 1));
      sides.push_back(
          {static_cast<const Real*>(array.data()), {static_cast<Index>(array.size()) / width, width}});
      if (sides.back().extents[0] != sides[0].extents[0]) return false;
    }
    try {
      return assemble<Real>({static_cast<fisher::Form>(form), has_biases, with_spectra, damping}, sides,
                            {results, {static_cast<Index>(out.size())}}, device);
    } catch (const Error&) {
      return false;
    }
  });
}

}  // namespace

void bind_direct_calls(nb::module_& module) {
  nb::class_<Stream>(module, "Stream").def(nb::init<int, std::uintptr_t, nb::object>());
  bind_function(module, "logm", [](auto&&... arguments) { spd::logm(arguments...); });
  bind_function(module, "expm", [](auto&&... arguments) { spd::expm(arguments...); });
  bind_function(module, "sqrtm", [](auto&&... arguments) { spd::sqrtm(arguments...); });
  bind_function(module, "invsqrtm", [](auto&&... arguments) { spd::invsqrtm(arguments...); });
  module.def("powm", power);
  module.def("mean",
             [](const AnyArray& a, const Output& out, Place place) { return mean(a, nullptr, out, place); });
  module.def("weighted_mean", [](const AnyArray& a, const AnyArray& weights, const Output& out, Place place) {
    return mean(a, &weights, out, place);
  });
  module.def("fisher", fisher_blocks, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(),
             nb::arg());
  module.def("distance", distance);
}

}  // namespace infogeo::python

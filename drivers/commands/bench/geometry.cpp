
#include "drivers/commands/bench/workloads.hpp"
#include "engine/io/errors.hpp"
#include "kernels/core/buffer.hpp"
#include "kernels/matrices.hpp"
#include "kernels/matrices/planted.hpp"

namespace infogeo::geometry {
namespace {

template <class Real>
class SpdWorkload final : public Workload {
 public:
  SpdWorkload(const SpdBenchSettings& settings, Index batch, Index steps, Runtime& runtime)
      : settings_(settings),
        batch_(batch),
        steps_(steps),
        runtime_(runtime),
        count_(Range{0, batch}.piece(runtime.ranks().rank(), runtime.ranks().size()).size()),
        width_(settings.size * settings.size),
        matrices_(runtime.device(), count_ * width_),
        logarithms_(runtime.device(), count_ * width_),
        statuses_(runtime.device(), count_) {
    // Making them all would take longer than the benchmark.
    const Index distinct = std::min(count_, ceil_div(Index{1} << 18, width_));
    const std::vector<Real> planted = planted_matrices<Real>(static_cast<int>(settings.size), distinct);
    for (Index first = 0; first < count_; first += distinct)
      runtime.device().write(matrices_.view().data + first * width_, planted.data(),
                             std::min(distinct, count_ - first) * width_ * sizeof(Real));
  }

  std::string item_name() const override { return "matrices"; }
  Attributes problem() const override {
    return {{"size", settings_.size},
            {"precision", name_of(settings_.precision)},
            {"batch", batch_},
            {"steps", steps_}};
  }
  Index steps() const override { return steps_; }

  void rewind() override { done_ = 0; }
  void step() override {
    runtime_.phases().enter(Phase::compute);
    runtime_.device().matrices<Real>().decompose({{matrices_.view().data, width_},
                                                  count_,
                                                  static_cast<int>(settings_.size),
                                                  epsilon_of<Real>,
                                                  statuses_.view().data},
                                                 {SpectralFunction::log},
                                                 {{logarithms_.view().data, width_}});
    done_ += count_;
  }
  /// The flops are the usual count for a symmetric eigenproblem and one product, whatever method ran.
  StepWork work() const override {
    return {done_, done_ * 10 * width_ * settings_.size, done_ * 2 * width_ * Index{sizeof(Real)}, 0,
            sizeof(Real) == 8};
  }

 private:
  SpdBenchSettings settings_;
  Index batch_;
  Index steps_;
  Runtime& runtime_;
  Index count_;
  Index width_;
  Buffer<Real> matrices_;
  Buffer<Real> logarithms_;
  Buffer<Status> statuses_;
  Index done_ = 0;
};

}  // namespace

void SpdBenchSettings::declare(SettingList& list) {
  list.integer("size", size, {1, 2048}, "spd: rows of a matrix");
  list.choice("precision", precision, {Precision::f32, Precision::f64}, "spd: of the arithmetic");
}

std::unique_ptr<Workload> open_spd_workload(const SpdBenchSettings& settings, const RoundSize& size,
                                            Runtime& runtime) {
  const bool on_cpu = runtime.device().is_host();
  const Index width = settings.size * settings.size;
  const Index ranks = runtime.ranks().size();
  const Index batch = size.batch.value_or(ceil_div(Index{1} << (on_cpu ? 19 : 25), width) * ranks);
  constexpr Index most_values_on_a_rank = Index{1} << 31;
  if (ceil_div(batch, ranks) * width > most_values_on_a_rank)
    throw input_error("{} {} with {} {} gives a rank more than {} values", key("batch"), batch, key("size"),
                      settings.size, most_values_on_a_rank);
  const Index steps = size.steps.value_or(on_cpu ? 16 : 100);
  if (settings.precision == Precision::f32)
    return std::make_unique<SpdWorkload<float>>(settings, batch, steps, runtime);
  return std::make_unique<SpdWorkload<double>>(settings, batch, steps, runtime);
}

}  // namespace infogeo::geometry


#include "drivers/commands/bench/workloads.hpp"
#include "engine/evolution/optimiser.hpp"
#include "engine/io/errors.hpp"
#include "kernels/test_functions.hpp"

namespace infogeo::evolution {
namespace {

class NesWorkload final : public Workload {
 public:
  NesWorkload(Index dimension, Index population, Index steps, Runtime& runtime)
      : dimension_(dimension),
        steps_(steps),
        problem_(open_test_problem("ellipsoid", dimension, runtime.device())),
        optimiser_(SearchSpace::around(std::vector<double>(dimension, 3), 2),
                   {.method = Method::xnes, .population = population}, runtime),
        start_(optimiser_.save()),
        values_(runtime.device(), optimiser_.share().size()) {}

  std::string item_name() const override { return "evaluations"; }
  Attributes problem() const override {
    return {{"dim", dimension_}, {"batch", optimiser_.progress().population}, {"steps", steps_}};
  }
  Index steps() const override { return steps_; }

  void rewind() override {
    optimiser_.restore(start_);
    reduced_before_ = optimiser_.reduced_bytes();
  }
  void step() override {
    const View<const double, 2> points = optimiser_.ask_on_device();
    if (points.size() > 0) problem_.function->evaluate(points, values_.view().data);
    optimiser_.tell_on_device(values_.view().data);
  }
  /// A sample takes two products with a d x d matrix, and its row is written or read ten times.
  StepWork work() const override {
    const Index items = optimiser_.progress().generations * optimiser_.share().size();
    return {items, 4 * items * dimension_ * dimension_, 80 * items * dimension_,
            optimiser_.reduced_bytes() - reduced_before_, true};
  }

 private:
  Index dimension_;
  Index steps_;
  TestProblem problem_;
  Optimiser optimiser_;
  StateArrays start_;
  Buffer<double> values_;
  Index reduced_before_ = 0;
};

}  // namespace

void NesBenchSettings::declare(SettingList& list) {
  list.integer("dim", dimension, {2, 20000}, "nes: number of parameters");
}

std::unique_ptr<Workload> open_nes_workload(const NesBenchSettings& settings, const RoundSize& size,
                                            Runtime& runtime) {
  const bool on_cpu = runtime.device().is_host();
  const Index population = size.batch.value_or(Index{on_cpu ? 4096 : 65536} * runtime.ranks().size());
  if (population < 2 || population > Index{1} << 24)
    throw input_error("{} is nes's population, from 2 to {}, not {}", key("batch"), 1 << 24, population);
  return std::make_unique<NesWorkload>(settings.dimension, population, size.steps.value_or(on_cpu ? 16 : 100),
                                       runtime);
}

}  // namespace infogeo::evolution

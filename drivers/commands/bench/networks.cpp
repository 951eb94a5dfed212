// A step assembles a layer's two Kronecker factors from rows on the device, and sums them over the ranks.

#include <array>
#include <memory>
#include <vector>

#include "drivers/commands/bench/workloads.hpp"
#include "engine/networks/assembly.hpp"

namespace infogeo::networks {
namespace {

class FisherWorkload final : public Workload {
 public:
  FisherWorkload(Index width, Index batch, Index steps, Runtime& runtime)
      : width_(width),
        batch_(batch),
        steps_(steps),
        rows_(Range{0, batch}.piece(runtime.ranks().rank(), runtime.ranks().size()).size()),
        runtime_(runtime),
        values_(runtime.device(), 2 * rows_ * width),
        assembly_(FisherForm::kronecker, {{width, width}}, runtime) {
    Random random(runtime.seed(), RandomUse::planted_matrices, runtime.ranks().rank());
    std::vector<float> values(values_.view().size());
    for (float& value : values) value = static_cast<float>(random.uniform() - 0.5);
    runtime.device().write(values_.view().data, values.data(), values_.view().bytes());
  }

  std::string item_name() const override { return "examples"; }
  Attributes problem() const override { return {{"width", width_}, {"batch", batch_}, {"steps", steps_}}; }
  Index steps() const override { return steps_; }

  void rewind() override { done_ = 0; }
  void step() override {
    const std::array inputs = {Block<const float>{values_.view().data, rows_, width_}};
    const std::array deltas = {Block<const float>{inputs[0][rows_], rows_, width_}};
    runtime_.phases().enter(Phase::compute);
    assembly_.clear();
    assembly_.add_deltas(inputs, deltas);
    assembly_.end_rows(inputs);
    runtime_.phases().enter(Phase::all_reduce);
    assembly_.finish(batch_);
    ++done_;
  }
  StepWork work() const override {
    const Index items = done_ * rows_;
    return {items, 2 * items * width_ * (width_ + 1), 8 * items * width_,
            runtime_.ranks().size() > 1 ? 8 * done_ * width_ * width_ : 0};
  }

 private:
  Index width_;
  Index batch_;
  Index steps_;
  Index rows_;
  Runtime& runtime_;
  Buffer<float> values_;
  FisherAssembly<float> assembly_;
  Index done_ = 0;
};

}  // namespace

void FisherBenchSettings::declare(SettingList& list) {
  list.integer("width", width, {1, 16384}, "fisher: a layer's inputs and outputs");
}

std::unique_ptr<Workload> open_fisher_workload(const FisherBenchSettings& settings, const RoundSize& size,
                                               Runtime& runtime) {
  const bool on_cpu = runtime.device().is_host();
  return std::make_unique<FisherWorkload>(
      settings.width, size.batch.value_or(Index{on_cpu ? 2048 : 16384} * runtime.ranks().size()),
      size.steps.value_or(on_cpu ? 16 : 100), runtime);
}

}  // namespace infogeo::networks

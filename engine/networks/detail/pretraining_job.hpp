#pragma once

#include <deque>

#include "engine/networks/detail/contractive_layer.hpp"
#include "engine/networks/detail/curriculum.hpp"
#include "engine/networks/detail/doubts.hpp"
#include "engine/networks/detail/survey.hpp"
#include "engine/networks/pretraining.hpp"
#include "engine/networks/start.hpp"

namespace infogeo::networks {

constexpr Index pretrace_columns = 4;

/// Each layer has one segment of the schedule.
class PretrainingJob final : public Job {
 public:
  PretrainingJob(const PretrainSettings& settings, const Architecture& encoder, const Survey& survey,
                 Examples& examples, Runtime& runtime)
      : settings_(settings),
        encoder_(encoder),
        survey_(survey),
        examples_(examples),
        runtime_(runtime),
        curriculum_(examples.count(), 0, *settings.batch, runtime.seed()),
        state_(runtime.device()),
        epoch_sums_(runtime.device(), 3) {
    state_.keep("epoch_sums", epoch_sums_);
    for (Index layer = 0; layer < encoder.layers(); ++layer) {
      layers_.emplace_back(settings, encoder, layer, state_, runtime);
      curriculum_.extend_to((layer + 1) * *settings.epochs);
    }
  }

  Index checkpoint_bytes() const { return 2 * state_.bytes(); }
  const std::vector<double>& trace() const { return trace_; }

  void restore(const Hdf5File& checkpoint) {
    state_.restore(checkpoint);
    steps_done_ = checkpoint.attribute<Index>("steps_done");
    checkpoint.dataset("/trace").require_shape({-1, pretrace_columns});
    trace_ = checkpoint.dataset("/trace").read_all<double>();
  }

  Index steps_done() const override { return steps_done_; }
  Index last_step() const override { return curriculum_.last_step(); }
  std::string budget_name() const override { return "epochs"; }
  std::string item_name() const override { return "examples"; }
  Index items_in(Index steps) const override { return curriculum_.examples_before(steps); }

  void step(Ballot& ballot) override {
    ballot.count_with(runtime_.ranks(), 0);
    const Index step = steps_done_++;
    const Range segment = curriculum_.segment(step);
    const Index layer = segment.first / segment.size();
    runtime_.phases().enter(Phase::input);
    const Batch batch = examples_.take(curriculum_.batch(step));
    runtime_.phases().enter(Phase::compute);
    Block<const float> inputs = batch.inputs;
    for (Index below = 0; below < layer; ++below) inputs = layers_[below].encode(inputs);
    layers_[layer].learn(inputs, batch, step - segment.first, settings_.rate * curriculum_.cosine(step));
    runtime_.device().networks<float>().for_each_cell(
        cells::Add<float>{{epoch_sums_.row()}, 1, layers_[layer].scores()});
    if (steps_done_ % curriculum_.steps_per_epoch() == 0) record(layer);
  }

  std::function<void(const OutputFile&)> snapshot(const RunStatus& status) override {
    StateArrays state = state_.save();
    if (!std::ranges::all_of(state, all_finite, &StateArrays::value_type::second)) report_divergence();
    Attributes attributes = status.attributes();
    attributes.insert({{"seed", runtime_.seed()},
                       {"optimizer", "contractive"},
                       {"steps_done", steps_done_},
                       {"device", runtime_.device().name()},
                       {"examples", examples_.count()},
                       {"fingerprint", survey_.fingerprint}});
    return [this, attributes, model = unrolled(), state = std::move(state),
            trace = trace_](const OutputFile& output) {
      Hdf5File file = Hdf5File::create(output, network_format);
      file.set_attributes(recorded_settings(settings_));
      file.set_attributes(attributes);
      model.write(file);
      file.write("/trace", trace, {std::ssize(trace) / pretrace_columns, pretrace_columns});
      file.set_attributes({{"columns", "step,layer,loss,penalty"}}, "/trace");
      for (const auto& [name, values] : state) file.write("/state/" + name, values);
      file.close();
    };
  }

 private:
  void record(Index layer) {
    const std::vector<float> sums = epoch_sums_.to_host();
    if (!all_finite(sums)) report_divergence();
    runtime_.device().networks<float>().for_each_cell(cells::Fill<float>{{epoch_sums_.row()}});
    trace_.insert(trace_.end(), {static_cast<double>(steps_done_), static_cast<double>(layer + 1),
                                 sums[0] / static_cast<double>(examples_.count()),
                                 sums[2] / static_cast<double>(curriculum_.steps_per_epoch())});
  }

  [[noreturn]] void report_divergence() const { refuse_divergence(steps_done_, settings_.rate); }

  /// The encoders and then their decoders, as one plain network.
  Model unrolled() const {
    Model model{encoder_, survey_.encoding};
    std::vector<Index>& widths = model.architecture.widths;
    widths.insert(widths.end(), encoder_.widths.rbegin() + 1, encoder_.widths.rend());
    model.weights.resize(model.architecture.parameters());
    for (Index layer = 0; layer < encoder_.layers(); ++layer) {
      const std::vector<float> tied = layers_[layer].parameters().to_host();
      const Block<float> up = model.architecture.part(model.weights.data(), layer);
      const Block<float> down =
          model.architecture.part(model.weights.data(), 2 * encoder_.layers() - 1 - layer);
      std::copy_n(tied.begin(), up.size(), up.data);
      for (Index j = 0; j < down.rows; ++j) {
        for (Index i = 0; i < up.rows; ++i) down[j][i] = up[i][j];
        down[j][up.rows] = tied[up.size() + j];
      }
    }
    return model;
  }

  const PretrainSettings& settings_;
  const Architecture& encoder_;
  const Survey& survey_;
  Examples& examples_;
  Runtime& runtime_;
  Curriculum curriculum_;
  State state_;
  Vector epoch_sums_;
  std::deque<ContractiveLayer> layers_;
  Index steps_done_ = 0;
  std::vector<double> trace_;
};

}  // namespace infogeo::networks

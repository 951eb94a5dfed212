#pragma once

#include "engine/ica/commands.hpp"
#include "engine/ica/detail/unmixing.hpp"

namespace infogeo::ica {

class UnmixingJob final : public Job {
 public:
  UnmixingJob(const TrainSettings& settings, const ArrayReader& array, const Signals& signals,
              Unmixing& unmixing, std::vector<double> trace, Runtime& runtime)
      : settings_(settings),
        array_(array),
        signals_(signals),
        unmixing_(unmixing),
        runtime_(runtime),
        trace_(std::move(trace)) {}

  Index steps_done() const override { return std::ssize(trace_) / 2; }
  Index last_step() const override { return *settings_.iterations; }
  std::string budget_name() const override { return "iterations"; }
  std::string ending() const override {
    if (unmixing_.largest_gradient() <= settings_.tolerance) return "converged";
    return has_stalled_ ? "stalled" : "";
  }
  std::string item_name() const override { return "iterations"; }
  Index items_in(Index steps) const override { return steps; }

  void step(Ballot& ballot) override {
    ballot.count_with(runtime_.ranks(), 0);
    has_stalled_ = !unmixing_.improve();
    if (!has_stalled_) trace_.insert(trace_.end(), {unmixing_.loss(), unmixing_.largest_gradient()});
  }

  std::function<void(const OutputFile&)> snapshot(const RunStatus& status) override {
    Attributes attributes = status.attributes();
    attributes.insert({{"seed", runtime_.seed()},
                       {"steps_done", steps_done()},
                       {"device", runtime_.device().name()},
                       {"samples", array_.items()},
                       {"fingerprint", signals_.fingerprint()}});
    return [this, attributes, published = unmixing_.publish(), weights = unmixing_.weights(),
            trace = trace_](const OutputFile& output) {
      Hdf5File file = Hdf5File::create(output, model_format);
      const auto write = [&](const char* path, const Matrix& matrix) {
        file.write(path, values_of(matrix), {matrix.rows(), matrix.cols()});
      };
      file.set_attributes(recorded_settings(settings_));
      file.set_attributes(attributes);
      write("/unmixing", published.unmixing);
      write("/mixing", published.mixing);
      file.write("/mean", values_of(signals_.mean()));
      if (const auto names = array_.column_names(); !names.empty()) file.write_strings("/columns", names);
      file.write("/trace", trace, {std::ssize(trace) / 2, 2});
      file.set_attributes({{"columns", "loss,gradient"}}, "/trace");
      write("/state/whitening", unmixing_.whitening());
      write("/state/weights", weights);
      file.close();
    };
  }

 private:
  const TrainSettings& settings_;
  const ArrayReader& array_;
  const Signals& signals_;
  Unmixing& unmixing_;
  Runtime& runtime_;
  std::vector<double> trace_;
  bool has_stalled_ = false;
};

}  // namespace infogeo::ica

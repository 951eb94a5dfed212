#include "engine/features/extraction.hpp"

#include <numeric>

#include "engine/data/result_stream.hpp"
#include "kernels/core/error.hpp"
#include "kernels/core/parallel.hpp"

namespace infogeo::features {
namespace {

class Extractor {
 public:
  Extractor(const Collection& items, const Extraction& extraction, const ArraySettings& arrays)
      : items_(items),
        extraction_(extraction),
        skips_(arrays.skips_bad_items()),
        precision_(arrays.precision == Precision::f32 ||
                           (arrays.precision != Precision::f64 && items.precision == Element::float32)
                       ? Element::float32
                       : Element::float64) {}

  Index rows_of(Index item) const { return extraction_.rows.empty() ? 1 : extraction_.rows[item]; }
  Element precision() const { return precision_; }

  ResultLayout layout(Attributes attributes) const {
    ResultLayout layout{
        .batch_shape = {items_.count}, .ids = items_.ids, .attributes = std::move(attributes)};
    if (!extraction_.rows.empty()) {
      layout.batch_shape = {std::reduce(extraction_.rows.begin(), extraction_.rows.end())};
      layout.ids.clear();
    }
    for (const auto& [name, shape] : extraction_.parts) layout.parts.push_back({name, precision_, shape});
    layout.parts.insert(layout.parts.end(), extraction_.extra_parts.begin(), extraction_.extra_parts.end());
    if (items_.labels) layout.parts.push_back(label_part("labels", *items_.labels));
    if (skips_) layout.parts.push_back({"status", Element::int32});
    return layout;
  }

  /// Returns how many rows failed.
  Index stage(Range range, ResultStream& stream, int threads) const {
    std::vector<Outcome> outcomes(range.size());
    for (Index i = 0; i < range.size(); ++i) outcomes[i].task = extraction_.load(range.first + i);
    parallel_for(threads, range.size(), extraction_.batch, [&](Index first, Index last, int /*thread*/) {
      for (Index i = first; i < last; ++i) run(outcomes[i]);
    });

    std::vector<Status> statuses;
    for (Index item = range.first; const Outcome& outcome : outcomes) {
      if (outcome.fault && !skips_) refuse_item(complaint(item, *outcome.fault));
      statuses.insert(statuses.end(), rows_of(item++), outcome.fault ? outcome.fault->status : Status::fine);
    }
    for (Index k = 0; const auto& [name, shape] : extraction_.parts) {
      const Index width = std::reduce(shape.begin(), shape.end(), Index{1}, std::multiplies());
      std::vector<double> values(statuses.size() * width, NAN);
      for (Index item = range.first, row = 0; const Outcome& outcome : outcomes) {
        if (!outcome.fault) std::ranges::copy(outcome.parts[k], values.begin() + row * width);
        row += rows_of(item++);
      }
      stage_as(precision_, stream, name, values);
      ++k;
    }
    if (skips_) std::ranges::copy(statuses, stream.stage<Status>("status", std::ssize(statuses)).begin());
    return std::ssize(statuses) - std::ranges::count(statuses, Status::fine);
  }

 private:
  struct Outcome {
    Extraction::Task task;
    Parts parts;
    std::optional<ItemFault> fault;
  };

  void run(Outcome& outcome) const {
    const double most = precision_ == Element::float32 ? std::numeric_limits<float>::max()
                                                       : std::numeric_limits<double>::max();
    try {
      outcome.parts = std::exchange(outcome.task, nullptr)();
      for (const Vector& part : outcome.parts) {
        if (!(part.array().abs() <= most).all())
          refuse_input(Status::out_of_range, "has a result that overflows");
      }
    } catch (const ItemFault& fault) {
      outcome.fault = fault;
    } catch (const InputError& error) {  // it names the file
      outcome.fault.emplace(ItemFault::of_result, Status::out_of_range,
                            [why = error.message()] { return why; });
    }
  }

  std::string complaint(Index item, const ItemFault& fault) const {
    return (fault.operand == ItemFault::of_result ? "" : items_.name_of(item) + " ") + fault.explain();
  }

  const Collection& items_;
  const Extraction& extraction_;
  bool skips_;
  Element precision_;
};

}  // namespace

ArrayResult extract(const Collection& items, const Extraction& extraction, const Sink& output,
                    const ArraySettings& arrays, Attributes attributes, Runtime& runtime) {
  const Extractor extractor(items, extraction, arrays);
  const ResultLayout layout = extractor.layout(std::move(attributes));
  ResultStream stream(runtime, output, items.inputs, layout);
  if (extraction.write_extra_parts) extraction.write_extra_parts(stream);
  if (items.labels) {
    std::vector<std::int32_t> codes;
    for (Index item = 0; item < items.count; ++item)
      codes.insert(codes.end(), extractor.rows_of(item), items.labels->codes[item]);
    write_labels(stream, "labels", codes, *items.labels);
  }
  Index failed = 0;
  const Index threads = std::ranges::min(runtime.ranks().from_each(runtime.threads()));
  stream.for_batches("computing", items.count, extraction.batch * threads, [&](BatchRanges turn) {
    failed += extractor.stage(turn.now, stream, runtime.threads());
  });
  stream.finish();
  return {layout.batch_shape[0], runtime.ranks().sum(failed), result_shape(layout), extractor.precision(),
          std::nullopt};
}

}  // namespace infogeo::features

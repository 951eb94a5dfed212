#include "engine/features/extraction.hpp"

#include <fmt/format.h>

#include <ranges>

#include "engine/data/result_stream.hpp"
#include "engine/io/text/numbers.hpp"
#include "engine/maths/decompositions.hpp"
#include "kernels/core/error.hpp"
#include "kernels/core/parallel.hpp"

namespace infogeo::features {
namespace {

class Extractor {
 public:
  Extractor(const Sources& sources, const Extraction& extraction, const ArraySettings& arrays)
      : sources_(sources),
        extraction_(extraction),
        skips_(arrays.skips_bad_items()),
        precision_(arrays.precision == Precision::f32 ||
                           (arrays.precision != Precision::f64 && sources.precision == Element::float32)
                       ? Element::float32
                       : Element::float64) {}

  Index rows_of(Index source) const { return extraction_.rows.empty() ? 1 : extraction_.rows[source]; }
  Element precision() const { return precision_; }

  ResultLayout layout(Attributes attributes) const {
    ResultLayout layout{
        .batch_shape = {sources_.count}, .ids = sources_.ids, .attributes = std::move(attributes)};
    if (!extraction_.rows.empty()) {
      layout.batch_shape = {std::reduce(extraction_.rows.begin(), extraction_.rows.end())};
      layout.ids.clear();
    }
    for (const auto& [name, shape] : extraction_.parts) layout.parts.push_back({name, precision_, shape});
    layout.parts.insert(layout.parts.end(), extraction_.notes.begin(), extraction_.notes.end());
    if (sources_.labels) layout.parts.push_back(label_part("labels", *sources_.labels));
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
    for (Index source = range.first; const Outcome& outcome : outcomes) {
      if (outcome.fault && !skips_) refuse_item(complaint(source, *outcome.fault));
      statuses.insert(statuses.end(), rows_of(source++),
                      outcome.fault ? outcome.fault->status : Status::fine);
    }
    for (Index k = 0; const auto& [name, shape] : extraction_.parts) {
      const Index width = std::reduce(shape.begin(), shape.end(), Index{1}, std::multiplies());
      std::vector<double> values(statuses.size() * width, NAN);
      for (Index source = range.first, row = 0; const Outcome& outcome : outcomes) {
        if (!outcome.fault) std::ranges::copy(outcome.parts[k], values.begin() + row * width);
        row += rows_of(source++);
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
          refuse_source(Status::out_of_range, "has a result that overflows");
      }
    } catch (const ItemFault& fault) {
      outcome.fault = fault;
    } catch (const InputError& error) {  // it names the file
      outcome.fault.emplace(ItemFault::of_result, Status::out_of_range,
                            [why = std::string(error.message())] { return why; });
    }
  }

  std::string complaint(Index source, const ItemFault& fault) const {
    return (fault.operand == ItemFault::of_result ? "" : sources_.name_of(source) + " ") + fault.explain();
  }

  const Sources& sources_;
  const Extraction& extraction_;
  bool skips_;
  Element precision_;
};

}  // namespace

ArrayResult extract(const Sources& sources, const Extraction& extraction, const Sink& output,
                    const ArraySettings& arrays, Attributes attributes, Runtime& runtime) {
  const Extractor extractor(sources, extraction, arrays);
  const ResultLayout layout = extractor.layout(std::move(attributes));
  ResultStream stream(runtime, output, sources.files, layout);
  if (extraction.write_notes) extraction.write_notes(stream);
  if (sources.labels) {
    std::vector<std::int32_t> codes;
    for (Index source = 0; source < sources.count; ++source)
      codes.insert(codes.end(), extractor.rows_of(source), sources.labels->codes[source]);
    write_labels(stream, "labels", codes, *sources.labels);
  }
  Index failed = 0;
  const Index threads = std::ranges::min(runtime.ranks().from_each(runtime.threads()));
  stream.for_batches("computing", sources.count, extraction.batch * threads,
                     [&](Turn turn) { failed += extractor.stage(turn.now, stream, runtime.threads()); });
  stream.finish();
  return {layout.batch_shape[0], runtime.ranks().sum(failed), result_shape(layout), extractor.precision(),
          std::nullopt};
}

Matrix leading_subspace(const Matrix& columns, Index dimension, double epsilon, const char* what) {
  const SingularSystem system = columns.size() == 0 ? SingularSystem{} : singular_system(columns);
  const Index rank = columns.size() == 0 ? 0 : system.rank(std::max(1e-12, 8 * epsilon));
  if (rank < dimension)
    refuse_source(Status::not_positive,
                  fmt::format("is of too low a rank: its {} {} span {} dimensions, and {} are needed",
                              columns.cols(), what, rank, dimension));
  return system.left.leftCols(dimension);
}

std::vector<Index> whole_numbers(const std::string& text, const std::string& flag, std::string_view form) {
  std::vector<Index> numbers;
  for (const auto piece : std::views::split(text, ','))
    numbers.push_back(parse_whole_number({piece.begin(), piece.end()}).value_or(-1));
  if (std::ssize(numbers) != std::ranges::count(form, ',') + 1 || std::ranges::min(numbers) < 0 ||
      std::ranges::max(numbers) > INT32_MAX)
    throw InputError(fmt::format("{} takes {}, in whole numbers, not '{}'", flag, form, text));
  return numbers;
}

}  // namespace infogeo::features

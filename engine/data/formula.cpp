#include "engine/data/formula.hpp"

#include <fmt/ranges.h>

#include "engine/data/item_results.hpp"
#include "engine/io/errors.hpp"
#include "kernels/core/parallel.hpp"

namespace infogeo {
namespace {

/// A batch of a formula's rows.
class FormulaBatch {
 public:
  FormulaBatch(const ItemFormula& formula, Element precision) : formula_(formula), precision_(precision) {
    for (const auto& [name, shape] : formula.parts)
      widths_.push_back(std::reduce(shape.begin(), shape.end(), Index{1}, std::multiplies()));
  }

  Index row_bytes() const {
    Index values = std::reduce(widths_.begin(), widths_.end());
    for (const Items& items : formula_.inputs) values += items.array().item_size();
    return values * Index{sizeof(double)};
  }

  void compute(Range rows, int threads) {
    rows_ = rows;
    inputs_.clear();
    for (const Items& items : formula_.inputs) {
      const Range range = items.size() == 1 ? Range{0, 1} : rows;
      items.read(range, inputs_.emplace_back(range.size() * items.array().item_size()).data());
    }
    results_.clear();
    for (const Index width : widths_) results_.emplace_back(rows.size() * width, NAN);
    faults_.assign(rows.size(), std::nullopt);
    const auto some_rows = [&](Index first, Index last, int /*thread*/) {
      for (Index row = first; row < last; ++row) {
        try {
          compute_row(row);
        } catch (const ItemFault& fault) {
          faults_[row] = fault;
        }
      }
    };
    if (formula_.needs_main_thread) return some_rows(0, rows.size(), 0);
    parallel_for(threads, rows.size(), formula_.is_slow ? 1 : ceil_div(rows.size(), 4 * threads), some_rows);
  }

  /// Returns how many failed.
  Index stage(ResultStream& stream, bool skips_bad_items) const {
    std::vector<Status> statuses;
    for (Index row = 0; row < rows_.size(); ++row) {
      if (faults_[row] && !skips_bad_items) refuse_item(complaint(rows_.first + row, *faults_[row]));
      statuses.push_back(faults_[row] ? faults_[row]->status : Status::fine);
    }
    for (std::size_t k = 0; k < widths_.size(); ++k)
      stage_as(precision_, stream, formula_.parts[k].first, results_[k]);
    if (skips_bad_items) std::ranges::copy(statuses, stream.stage<Status>("status", rows_.size()).begin());
    return rows_.size() - std::ranges::count(statuses, Status::fine);
  }

 private:
  void compute_row(Index row) {
    Operands operands;
    for (int place = 0; const Items& items : formula_.inputs) {
      const Index width = items.array().item_size();
      operands.push_back({Vector::Map(&inputs_[place][items.size() == 1 ? 0 : row * width], width), place,
                          items.epsilon<double>()});
      ++place;
    }
    const Parts parts = formula_.compute(operands);
    const double most = precision_ == Element::float32 ? std::numeric_limits<float>::max()
                                                       : std::numeric_limits<double>::max();
    const auto is_in_range = [&](double x) {
      return std::abs(x) <= most || (formula_.may_be_infinite && std::isinf(x));
    };
    for (std::size_t k = 0; k < widths_.size(); ++k) {
      if (!std::ranges::all_of(std::span(parts[k].data(), widths_[k]), is_in_range))
        no_result("overflows, or is not defined");
    }
    for (std::size_t k = 0; k < widths_.size(); ++k)
      std::copy_n(parts[k].data(), widths_[k], &results_[k][row * widths_[k]]);
  }

  std::string complaint(Index item, const ItemFault& fault) const {
    std::vector<std::string> names;
    for (const Items& items : formula_.inputs) names.push_back(items.name_of(items.size() == 1 ? 0 : item));
    if (fault.operand != ItemFault::of_result) return names[fault.operand] + " " + fault.explain();
    return fmt::format("the result for {} {}", fmt::join(names, " and "), fault.explain());
  }

  const ItemFormula& formula_;
  Element precision_;
  std::vector<Index> widths_;
  Range rows_;
  std::vector<std::vector<double>> inputs_;
  std::vector<std::vector<double>> results_;
  std::vector<std::optional<ItemFault>> faults_;
};

}  // namespace

const Vector& Operand::finite() const {
  for (Index j = 0; j < values.size(); ++j) {
    if (!std::isfinite(values[j]))
      refuse(Status::not_finite, fmt::format("is not finite: its value {} is {}", j, values[j]));
  }
  return values;
}

ArrayResult apply_formula(const ItemFormula& formula, const Sink& output, const ArraySettings& arrays,
                          const Attributes& attributes, Runtime& runtime) {
  const Items leader = leader_of(formula.inputs);
  const Element precision = result_precision(arrays, formula.inputs);
  std::vector<ResultPart> parts;
  for (const auto& [name, shape] : formula.parts) parts.push_back({name, precision, shape});
  ResultLayout layout = layout_for(leader, parts, arrays, attributes);
  record_rounding(formula.rounding, layout.attributes);
  ResultStream stream(runtime, output, sources_of(formula.inputs), layout);
  FormulaBatch batch(formula, precision);
  const Index each =
      std::min<Index>(ceil_div(Index{1} << 19, batch.row_bytes()), formula.is_slow ? 8 : 1 << 12);
  Index failed = 0;
  stream.for_batches("computing", leader.size(), each * runtime.threads(), [&](BatchRanges turn) {
    batch.compute(turn.now, runtime.threads());
    failed += batch.stage(stream, arrays.skips_bad_items());
  });
  stream.finish();
  return {leader.size(), runtime.ranks().sum(failed), result_shape(layout), precision};
}

void require_item_shape(const Items& items, const Shape& shape, const Items& beside) {
  if (items.array().item_shape() == shape) return;
  throw input_error("the items of {} have the shape ({}), but to go with {} they need ({})",
                    items.array().name(), fmt::join(items.array().item_shape(), ", "), beside.array().name(),
                    fmt::join(shape, ", "));
}

Element result_precision(const ArraySettings& arrays, const std::vector<Items>& inputs) {
  return in_precision(arrays, inputs, []<class Real>(Real) { return element_of<Real>(); });
}

void write_as(Element element, ResultStream& stream, const std::string& part, const Vector& values) {
  if (element == Element::float32)
    return stream.write(part, std::vector<float>(values.begin(), values.end()));
  stream.write(part, std::vector<double>(values.begin(), values.end()));
}

}  // namespace infogeo

#include "engine/networks/source.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cfloat>
#include <functional>
#include <set>
#include <unordered_map>

#include "engine/io/errors.hpp"
#include "engine/io/input_path.hpp"
#include "engine/io/text/line_reader.hpp"
#include "engine/io/text/numbers.hpp"
#include "engine/io/text/tokeniser.hpp"

namespace infogeo::networks {
namespace {

constexpr double farthest = 1e15;  // in standard units; its square still fits a float

/// A column of the features' own table is no feature if it holds the labels.
ArrayReader open_features(const ExampleFiles& files, const std::vector<std::string>& names) {
  ArrayForm form{.item_rank = ArrayForm::rest, .batch_last = files.batch_last, .columns = names};
  const std::string column = array_member(files.labels);
  if (!column.empty() && !array_exists(files.labels)) require_readable_file(array_file(files.labels));
  if (!column.empty() && are_in_one_file(files.features, files.labels)) form.left_out = {column};
  ArrayReader features(files.features, form);
  if (names.empty() && !parse_number<Index>(column) && !column.empty() &&
      std::ranges::count(features.headings(), column) > 0) {
    form.left_out = {column};  // the labels come from a copy of the table
    return {files.features, form};
  }
  if (features.items() == 0 || features.items() > INT32_MAX)
    throw input_error("{} has {} examples\nGive from 1 to {}.", features.name(), features.items(), INT32_MAX);
  return features;
}

Labels read_classes(const Source& labels, const ArrayReader& features) {
  try {
    return read_labels(labels, features.items(),
                       {.items = &features.row_names(), .batch = &features.batch_shape()});
  } catch (const NotLabels& error) {
    throw input_error("{} For quantities, use {}.", error.message(), key("likelihood", "gaussian"));
  }
}

ArrayReader open_targets(const ExampleFiles& files, const ArrayReader& features) {
  ArrayReader targets(
      files.labels,
      {.item_rank = ArrayForm::rest, .batch_last = files.batch_last, .items = features.items()});
  targets.pair_with(features.row_names(), true);
  if (targets.items() != features.items()) {
    throw input_error("{} has {} targets, but {} has {} examples\nGive one for each.", targets.name(),
                      targets.items(), features.name(), features.items());
  }
  return targets;
}

/// Writes rows of the given stride. Each value must come to lie from `least` to `most`.
template <class Real>
void standardise(const Items& items, Range rows, const Scaling& scaling, Real* out, Index stride,
                 double least, double most) {
  const Index width = items.array().item_size();
  std::vector<double> factors;
  for (const double scale : scaling.scale) factors.push_back(scale > 0 ? 1 / scale : 0);
  items.for_blocks(
      rows, ceil_div(1 << 15, width), [&, width, least, most](Range some, std::span<double> raw) {
        for (Index row = some.first; row < some.last; ++row) {
          const double* x = &raw[(row - some.first) * width];
          Real* standard_row = out + (row - rows.first) * stride;
          const auto standard = [x, offset = scaling.offset.data(), factor = factors.data()](Index j) {
            return (x[j] - offset[j]) * factor[j];
          };
          double inside = 0;
#pragma omp simd reduction(+ : inside)
          for (Index j = 0; j < width; ++j) {
            const double value = standard(j);
            standard_row[j] = static_cast<Real>(value);
            inside += (value >= least ? 1.0 : 0.0) * (value <= most ? 1.0 : 0.0);
          }
          if (inside == static_cast<double>(width)) continue;
          finite_rows(items).read_one(row);  // a missing value has its own message
          for (Index j = 0; j < width; ++j) {
            if (standard(j) >= least && standard(j) <= most) continue;
            throw input_error(
                "{} has {} in {}{}", items.name_of(row), x[j], column_name(items.array(), j),
                least == 0 ? fmt::format("\nA Bernoulli's targets lie from 0 to 1. For other classes use {}.",
                                         key("likelihood", "softmax"))
                           : ", which is far from all that the network was trained on\nCheck its unit.");
          }
        }
      });
}

std::string first_few(const std::vector<std::string>& names) {
  std::vector<std::string> shown;
  for (const std::string& name : names) {
    shown.push_back(shown.size() < 12 ? name : "...");
    if (shown.size() > 12) break;
  }
  std::string text = fmt::format("{}", fmt::join(shown, ", "));
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' || c == 0x7F; }, '?');
  return text;
}

}  // namespace

std::vector<Source> ExampleFiles::sources() const {
  std::vector<Source> all = {array_file(features), array_file(labels)};
  std::erase_if(all, std::mem_fn(&Source::empty));
  return all;
}

Items finite_rows(const Items& rows) {
  const auto explain = [](const ArrayReader& array, Index column, double /*value*/) {
    return column_name(array, column) + "\nFill in what is missing, or remove the example.";
  };
  return rows.limited_to({DBL_MAX, explain});
}

ExampleSource::ExampleSource(const ExampleFiles& files, Likelihood likelihood, bool autoencoder,
                             const std::vector<std::string>& feature_names)
    : features_(open_features(files, feature_names)), likelihood_(likelihood), autoencoder_(autoencoder) {
  if (files.labels.empty()) return;
  if (autoencoder) throw InputError("an auto-encoder takes no labels\nLeave them out.");
  if (likelihood == Likelihood::softmax) {
    labels_ = read_classes(files.labels, features());
  } else {
    targets_.emplace(open_targets(files, features()));
  }
}

ExampleSource::ExampleSource(const ExampleFiles& files, const Model& model)
    : ExampleSource(files, model.architecture.likelihood, model.encoding.autoencoder,
                    model.encoding.feature_names) {
  // Flattened examples are taken as they come.
  const Shape& shape = model.encoding.feature_shape;
  const auto is_flat = [&](const Shape& axes) {
    return axes.empty() || are_alike(axes, {features().item_size()});
  };
  if (!is_flat(shape) && !is_flat(features().item_shape()) && !are_alike(shape, features().item_shape()))
    throw input_error("the examples of {} have the shape ({}), but the training examples had ({})",
                      features().name(), fmt::join(features().item_shape(), ", "), fmt::join(shape, ", "));
  const auto require_width = [&](const ArrayReader& array, Index width, const char* what) {
    if (array.item_size() == width) return;
    throw input_error(
        "{} has {} values for each of its {} examples, but the training examples have {} {}\nThe {} axis "
        "must count the examples.",
        array.name(), array.item_size(), array.items(), width, what, files.batch_last ? "last" : "first");
  };
  require_width(features(), model.architecture.widths.front(), "features");
  if (targets_) require_width(targets_->array(), model.architecture.widths.back(), "outputs");
  if (labels_) adopt_classes(model.encoding.classes);
}

const Items* ExampleSource::real_targets() const {
  if (autoencoder_) return &features_;
  return targets_ ? &*targets_ : nullptr;
}

void ExampleSource::adopt_classes(const std::vector<std::string>& classes) {
  std::unordered_map<std::string, std::int32_t> places;
  for (const std::string& name : classes) places.emplace(composed(trim(name)), places.size());
  for (Index row = 0; row < rows(); ++row) {
    const std::string& name = labels_->names[labels_->codes[row]];
    const auto place = places.find(name);
    if (place == places.end()) {
      throw input_error(
          "{}[{}] is '{}', a class that the training labels lack\nCheck its spelling, or remove the example.",
          labels_->source, row, excerpt(name));
    }
    labels_->codes[row] = place->second;
  }
  labels_->names = classes;
}

template <class Real>
void ExampleSource::read(Range rows, const Encoding& encoding, Real* inputs, Real* targets) const {
  const Index width = features().item_size();
  standardise(features_, rows, encoding.input, inputs, width + 1, -farthest, farthest);
  for (Index i = 0; i < rows.size(); ++i) inputs[i * (width + 1) + width] = 1;
  if (targets == nullptr) return;
  if (labels_) {
    std::copy_n(labels_->codes.begin() + rows.first, rows.size(), targets);
    return;
  }
  const bool in_unit = likelihood_ == Likelihood::bernoulli && !autoencoder_;
  standardise(*real_targets(), rows, encoding.output, targets, real_targets()->array().item_size(),
              in_unit ? 0 : -farthest, in_unit ? 1 : farthest);
}

template void ExampleSource::read(Range, const Encoding&, float*, float*) const;
template void ExampleSource::read(Range, const Encoding&, double*, double*) const;

std::string describe_examples(const ExampleSource& source) {
  const ArrayReader& features = source.features();
  std::string text = fmt::format("{} examples of {} features", source.rows(), features.item_size());
  if (!features.headings().empty()) text += ": " + first_few(features.headings());
  const Labels* labels = source.labels();
  if (labels == nullptr) return text;
  std::vector<Index> sizes(labels->names.size());
  for (const std::int32_t code : labels->codes) ++sizes[code];
  std::vector<std::string> classes;
  for (const std::string& name : labels->names)
    classes.push_back(fmt::format("{} ({})", excerpt(name), sizes[classes.size()]));
  return fmt::format("{}; {} classes: {}", text, classes.size(), first_few(classes));
}

void require_classes(const Labels& labels) {
  if (labels.are_numbers && labels.names.size() > std::max<std::size_t>(labels.codes.size() / 2, 20))
    throw input_error(
        "the {} labels of {} have {} different values, so they could be classes or quantities\nGive {} for "
        "classes, or gaussian for quantities.",
        labels.codes.size(), labels.source, labels.names.size(), key("likelihood", "softmax"));
}

void require_same_targets(const ExampleSource& training, const ExampleSource& test) {
  if (test.real_targets() == nullptr) return;
  const ArrayReader& given = test.real_targets()->array();
  const std::vector<std::string>& wanted = training.real_targets()->array().headings();
  if (given.headings() != wanted && std::multiset(wanted.begin(), wanted.end()) ==
                                        std::multiset(given.headings().begin(), given.headings().end()))
    throw input_error("{} has the training targets' columns in another order\nPut them as {}.", given.name(),
                      first_few(wanted));
}

}  // namespace infogeo::networks

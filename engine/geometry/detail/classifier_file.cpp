#include "engine/geometry/detail/classifier_file.hpp"

#include <fmt/format.h>

#include "engine/geometry/manifolds.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::geometry {

void save_classifier(const Classifier& classifier, const ArrayReader& training, Element precision,
                     const OutputFile& output) {
  const Shape& point_shape = training.item_shape();
  const Labels& labels = classifier.labels;
  const Index count = std::ssize(labels.codes);
  const Index width = std::reduce(point_shape.begin(), point_shape.end(), Index{1}, std::multiplies());
  // Examples are kept as they were stored, since that says how far to trust their rank.
  if (classifier.examples && classifier.examples->array().precision() == Element::float32)
    precision = Element::float32;
  output.require_space(count * width * (precision == Element::float32 ? 4 : 8));

  Hdf5File file = Hdf5File::create(output, classifier_format);
  file.set_attributes(recorded_settings(classifier.settings));
  if (labels.are_numbers) {
    std::vector<std::int64_t> numbers;
    for (const std::int32_t code : labels.codes) numbers.push_back(std::stoll(labels.names[code]));
    file.write("/labels", numbers);
  } else {
    std::vector<std::string> texts;
    for (const std::int32_t code : labels.codes) texts.push_back(labels.names[code]);
    file.write_strings("/labels", texts);
  }
  if (classifier.examples) {
    copy_points(*classifier.examples, precision, file, "/points");
  } else {
    Shape shape = point_shape;
    shape.insert(shape.begin(), count);
    file.create_dataset("/points", precision, shape)
        .write(Shape(shape.size()), shape, classifier.means.data());
  }
  if (const auto names = training.column_names(); !names.empty())
    file.write_strings("/points_columns", names);
  file.close();
  output.publish();
}

Classifier load_classifier(const std::string& path, const Ranks& ranks) {
  Classifier classifier;
  ranks.on_each([&] {
    SettingList list;
    list.include(classifier.settings);
    list.adopt(Hdf5File::open(path, classifier_format).attributes());
  });
  const Items voters(path + ":/points", stored_point_form(classifier.settings.manifold), {}, ranks);
  classifier.examples = classifier.settings.method == "knn" ? voters : voters.unmended();
  ranks.on_each([&] { classifier.labels = read_labels(path + ":/labels", voters.size()); });
  if (voters.size() < classifier.settings.neighbours)
    throw InputError(fmt::format("{} has too few points for its k\nThe file is damaged.", path));
  return classifier;
}

}  // namespace infogeo::geometry

#include <fmt/format.h>

#include "engine/ica/commands.hpp"
#include "engine/ica/detail/signals.hpp"
#include "engine/io/array/result_writer.hpp"
#include "engine/io/text/numbers.hpp"
#include "engine/runtime/signals.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::ica {
namespace {

/// The names that `ica separate` gave the sources, if the table has any of them.
std::vector<std::string> source_columns(const ArrayReader& table, const std::vector<std::string>& channels,
                                        Index count) {
  std::vector<std::string> names;
  for (Index k = 0; k < count; ++k) names.push_back(fmt::format("result_{}", k));
  if (std::ranges::find_first_of(names, table.headings()) != names.end()) return names;
  const auto is_number = [](const std::string& name) { return parse_number<Index>(name).has_value(); };
  if (!std::ranges::all_of(channels, is_number) && table.headings() == channels)
    throw InputError(
        fmt::format("{} has the channels' names, but {} takes sources", table.name(), key("inverse")));
  return {};
}

Index write_separation(const SeparateSettings& settings, const Runtime& runtime) {
  const Hdf5File file = Hdf5File::open(settings.model, model_format);
  warn_if_unfinished(file, runtime);
  const Vector mean = read_matrix(file.dataset("/mean"), {-1});
  const Matrix map = settings.inverse ? read_matrix(file.dataset("/mixing"), {mean.size(), -1})
                                      : read_matrix(file.dataset("/unmixing"), {-1, mean.size()});
  std::vector<std::string> channels;
  if (file.has("/columns")) {
    file.dataset("/columns").require_shape({mean.size()});
    channels = file.dataset("/columns").read_strings();
  }

  ArrayForm form{.item_rank = 1, .batch_last = settings.batch_axis == BatchAxis::last};
  form.columns =
      settings.inverse ? source_columns(ArrayReader(settings.signals, form), channels, map.cols()) : channels;
  const ArrayReader array(settings.signals, form);
  if (array.item_size() != map.cols())
    throw InputError(fmt::format("{} has {} columns, but {} has {} {}", array.name(), array.item_size(),
                                 settings.model, map.cols(), settings.inverse ? "sources" : "channels"));
  ResultLayout layout{array.batch_shape(),
                      {{"result", array.precision(), {map.rows()}}},
                      "item",
                      array.ids(),
                      recorded_settings(settings)};
  if (settings.inverse) layout.parts[0].columns = channels;
  const auto writer = ResultWriter::open(settings.output, {settings.model, array.path()}, std::move(layout));
  for (Index first = 0; first < array.items(); first += 4096) {
    throw_if_interrupted();
    Matrix rows = read_samples(array, {first, std::min(first + 4096, array.items())});
    if (!settings.inverse) rows.rowwise() -= mean.transpose();
    rows = rows * map.transpose();
    if (settings.inverse) rows.rowwise() += mean.transpose();
    const std::vector<double> values = values_of(rows);
    array.precision() == Element::float32
        ? writer->append("result", std::vector<float>(values.begin(), values.end()))
        : writer->append("result", values);
  }
  writer->finish();
  return array.items();
}

}  // namespace

void SeparateSettings::declare(SettingList& list) {
  list.argument("model", model, "A file from ica train");
  list.argument("signals", signals, "An ARRAY with a sample in each row");
  list.batch_axis(batch_axis, "samples");
  list.flag("inverse", inverse, "Take sources, and mix them back into signals");
  list.output(output, "The sources: .h5, .npy, .csv or .csv.gz").required();
}

Index separate(const SeparateSettings& settings, Runtime& runtime) {
  Index samples = 0;
  runtime.ranks().on_root([&] { samples = write_separation(settings, runtime); });
  return runtime.ranks().sum(samples);
}

}  // namespace infogeo::ica

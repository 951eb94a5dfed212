#include "engine/evolution/objectives/export.hpp"

#include <fmt/format.h>

#include <map>
#include <numeric>

#include "engine/evolution/objectives/journal.hpp"
#include "engine/io/array/result_writer.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::evolution {
namespace {

ResultLayout export_layout(const JournalIndex& index, bool is_table) {
  const Index dimension = index.header.dimension;
  const SearchSpace named{.names = index.header.names};
  std::vector<std::string> names;
  for (Index i = 0; i < dimension; ++i) names.push_back(named.name_of(i));
  ResultLayout layout{
      .batch_shape = {std::ssize(index.entries)},
      .parts = {{.name = "result", .columns = {"value"}},
                {.name = "number", .element = Element::int64},
                {.name = "status", .texts = {evaluation_status_names.begin(), evaluation_status_names.end()}},
                {.name = "seconds"},
                {.name = "x", .shape = {dimension}, .columns = names}}};
  if (is_table) {
    std::swap(layout.parts[0], layout.parts[1]);
  } else {
    layout.parts.push_back(
        {.name = "names", .shape = {dimension}, .per_item = false, .texts = std::move(names)});
  }
  return layout;
}

/// Reads the points of a stretch of entries, with one file open at a time however many ranks there were.
std::vector<double> points_of(std::span<const JournalEntry> entries,
                              const std::vector<std::filesystem::path>& files, Index dimension) {
  std::map<Index, std::vector<Index>> rows_in_files;
  for (Index row = 0; row < std::ssize(entries); ++row) rows_in_files[entries[row].file].push_back(row);
  std::vector<double> points(entries.size() * dimension);
  for (const auto& [file, rows] : rows_in_files) {
    JournalReader reader(files[file]);
    for (const Index row : rows) {
      if (reader.header().dimension != dimension || !reader.read(entries[row].record))
        throw Error(fmt::format("{} was replaced while it was read", files[file].string()));
      std::ranges::copy(reader.point(), points.begin() + row * dimension);
    }
  }
  return points;
}

ExportSummary write_export(const ExportSettings& settings, const Runtime& runtime) {
  const std::vector<std::filesystem::path> files = journal_files(settings.state);
  if (files.empty()) {
    throw InputError(
        fmt::format("there is no journal in {}\nGive the {} file of a search with {}, {}, or {} and {}.",
                    journal_folder(settings.state).string(), key("output"), key("command"), key("run"),
                    key("plugin"), key("journal")));
  }
  const JournalIndex index = index_journal(files, runtime);
  const Index dimension = index.header.dimension;
  const bool is_table = names_csv(settings.output.label);
  std::vector<std::string> inputs(files.begin(), files.end());
  inputs.push_back(settings.state);
  const auto writer = ResultWriter::open(settings.output, inputs, export_layout(index, is_table));

  ExportSummary summary{std::ssize(index.entries)};
  const Index stretch = ceil_div(Index{1} << 22, dimension + 4);
  for (Index first = 0; first < summary.evaluations; first += stretch) {
    const auto entries =
        std::span(index.entries).subspan(first, std::min(stretch, summary.evaluations - first));
    std::vector<double> values;
    std::vector<Index> numbers;
    std::vector<std::int32_t> statuses;
    std::vector<double> seconds;
    for (const JournalEntry& entry : entries) {
      values.push_back(entry.evaluation.value);
      numbers.push_back(entry.evaluation.number);
      statuses.push_back(static_cast<std::int32_t>(entry.evaluation.status));
      seconds.push_back(entry.evaluation.seconds);
      summary.failures += entry.evaluation.status != EvaluationStatus::ok;
    }
    writer->append("result", values);
    writer->append("number", numbers);
    writer->append("status", statuses);
    writer->append("seconds", seconds);
    writer->append("x", points_of(entries, files, dimension));
  }
  if (!is_table) {
    std::vector<std::int32_t> places(dimension);
    std::iota(places.begin(), places.end(), 0);
    writer->append("names", places);
  }
  writer->finish();
  return summary;
}

}  // namespace

void ExportSettings::declare(SettingList& list) {
  list.argument("state", state, "The search's -o file, beside which its journal lies");
  list.output(output, "The evaluations: .csv, .csv.gz, .h5 or .npy").required();
}

ExportSummary export_journal(const ExportSettings& settings, Runtime& runtime) {
  ExportSummary summary;
  runtime.ranks().on_root([&] { summary = write_export(settings, runtime); });
  return summary;
}

}  // namespace infogeo::evolution

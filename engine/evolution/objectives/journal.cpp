#include "engine/evolution/objectives/journal.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <fstream>
#include <map>
#include <numeric>
#include <sstream>

#include "engine/data/result_stream.hpp"
#include "engine/evolution/objectives/program_files.hpp"
#include "engine/io/errors.hpp"

namespace infogeo::evolution {
namespace {

/// Each step is one-to-one, so points that differ in one coordinate never agree.
std::uint64_t digest_of(Point point) {
  std::uint64_t digest = 0;
  for (const double coordinate : point) {
    digest = (digest ^ std::bit_cast<std::uint64_t>(coordinate)) * 0x9e3779b97f4a7c15U;
    digest = (digest ^ (digest >> 32U)) * 0xd6e8feb86659fd93U;
    digest ^= digest >> 32U;
  }
  return digest;
}

std::pair<Index, std::uint64_t> key_of(const JournalEntry& entry) {
  return {entry.evaluation.number, entry.digest};
}

std::string header_difference(const JournalHeader& before, const JournalHeader& now) {
  if (before.dimension != now.dimension)
    return fmt::format("it had {} parameters, not {}", before.dimension, now.dimension);
  if (before.names != now.names) return "its parameters had other names";
  const auto only_in = [](const JournalHeader& one, const JournalHeader& other) {
    std::vector<std::string> entries = one.identity;
    std::erase_if(entries,
                  [&](const std::string& entry) { return std::ranges::count(other.identity, entry) > 0; });
    return entries.empty() ? "nothing" : fmt::format("{}", fmt::join(entries, ", "));
  };
  return fmt::format("it had {} in place of {}", only_in(before, now), only_in(now, before));
}

constexpr const char* program_list = "program-files.txt";

void set_aside(const std::filesystem::path& folder, const Runtime& runtime) {
  std::string kept;
  for (int number = 1; kept.empty() || std::filesystem::exists(kept); ++number)
    kept = fmt::format("{}.{}", folder.string(), number);
  std::filesystem::rename(folder, kept);
  runtime.note(fmt::format("the earlier objective's evaluations are now in {}", kept));
}

struct JournalIndex {
  JournalHeader header;
  std::vector<JournalEntry> entries;  // by number, and without repeats
};

/// Reads every rank's file, and warns of damaged records.
JournalIndex index_journal(const std::vector<std::filesystem::path>& files, const Runtime& runtime) {
  JournalIndex index;
  for (Index file = 0; file < std::ssize(files); ++file) {
    JournalReader reader(files[file]);
    if (file == 0) index.header = reader.header();
    if (reader.header() != index.header) {
      throw input_error("{} is of another objective than {}: {}\nRemove the one that does not belong.",
                        files[file].string(), files[0].string(),
                        header_difference(reader.header(), index.header));
    }
    Index damaged = 0;
    for (Index record = 0; record < reader.records(); ++record) {
      if (const std::optional<Evaluation> evaluation = reader.read(record)) {
        index.entries.push_back({*evaluation, digest_of(reader.point()), file, record});
      } else {
        ++damaged;
      }
    }
    if (damaged > 0)
      runtime.warn(fmt::format("{}: damaged records left out: {}", files[file].string(), damaged));
  }
  std::ranges::stable_sort(index.entries, {}, key_of);
  index.entries.erase(std::ranges::unique(index.entries, {}, key_of).begin(), index.entries.end());
  return index;
}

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

/// Appends all but the points. Returns the number of failures.
Index append_evaluations(std::span<const JournalEntry> entries, ResultWriter& writer) {
  std::vector<double> values;
  std::vector<Index> numbers;
  std::vector<std::int32_t> statuses;
  std::vector<double> seconds;
  for (const JournalEntry& entry : entries) {
    values.push_back(entry.evaluation.value);
    numbers.push_back(entry.evaluation.number);
    statuses.push_back(static_cast<std::int32_t>(entry.evaluation.status));
    seconds.push_back(entry.evaluation.seconds);
  }
  writer.append("result", values);
  writer.append("number", numbers);
  writer.append("status", statuses);
  writer.append("seconds", seconds);
  return std::ssize(entries) - std::ranges::count(statuses, static_cast<std::int32_t>(EvaluationStatus::ok));
}

}  // namespace

void refuse_changed_objective(const std::string& resumed, const std::string& what) {
  throw input_error(
      "cannot resume {}: the objective's {} has changed\nRestore it, or add {} to go on with the new one, or "
      "give {} another name.",
      resumed, what, key("accept-changes"), key("output"));
}

void clear_old_journal(const ObjectiveContext& context) {
  if (context.output.empty() || context.resumes) return;
  context.runtime.ranks().on_root([&] {
    const std::vector<std::filesystem::path> files = journal_files(context.output);
    if (files.empty()) return;
    const std::filesystem::path folder = journal_folder(context.output);
    if (!context.overwrite) {
      throw input_error("{} holds an earlier run's evaluations\nAdd {} to use them, or {} to replace them.",
                        folder.string(), key("resume"), key("overwrite"));
    }
    for (const std::filesystem::path& file : files) std::filesystem::remove(file);
    std::filesystem::remove(folder / program_list);
    rmdir(folder.c_str());
  });
}

Journal::Journal(const ObjectiveContext& context, Attributes identity, std::string program_files)
    : runtime_(context.runtime),
      path_(journal_file(context.output, context.runtime.ranks().rank())),
      header_{context.space.size(), context.space.names},
      program_files_(std::move(program_files)) {
  identity.insert(context.settings.begin(), context.settings.end());
  for (const auto& [key, value] : identity) header_.identity.push_back(key + "=" + to_text(value));
  const Ranks& ranks = context.runtime.ranks();
  ranks.on_root([&] {
    const std::filesystem::path folder = journal_folder(context.output);
    if (std::filesystem::exists(folder) &&
        (!std::filesystem::is_directory(folder) || access(folder.c_str(), W_OK) != 0))
      throw input_error("cannot keep a journal in {}\nMove that away, or give {} another name.",
                        folder.string(), key("output"));
    const std::vector<std::filesystem::path> files = journal_files(context.output);
    if (files.empty() && context.resumes && std::filesystem::exists(context.output))
      context.runtime.warn(fmt::format(
          "there is no journal {}, so an export will lack the earlier evaluations", folder.string()));
    if (files.empty()) return;
    JournalIndex index = index_journal(files, context.runtime);
    std::ostringstream before;
    before << std::ifstream(folder / program_list).rdbuf();
    const std::optional<std::string> changed = changed_file(before.str(), program_files_);
    if (context.accepts_changes && (changed || index.header != header_))
      return set_aside(folder, context.runtime);
    if (changed) refuse_changed_objective(folder.string(), *changed);
    if (index.header != header_) {
      throw input_error(
          "cannot resume {}, the journal of another objective: {}\nRepeat the first run's settings, or give "
          "{} another name.",
          folder.string(), header_difference(index.header, header_), key("output"));
    }
    earlier_ = std::move(index.entries);
    context.runtime.note(fmt::format("{} holds {} evaluations", folder.string(), earlier_.size()));
  });
  if (ranks.size() > 1) earlier_ = ranks.join(earlier_);
}

std::optional<Evaluation> Journal::find(Index number, Point point) {
  if (earlier_.empty() || number > earlier_.back().evaluation.number) return std::nullopt;
  const std::pair key(number, digest_of(point));
  const auto found = std::ranges::lower_bound(earlier_, key, {}, key_of);
  if (found != earlier_.end() && key_of(*found) == key) return found->evaluation;
  const auto number_of = [](const JournalEntry& entry) { return entry.evaluation.number; };
  if (std::ranges::binary_search(earlier_, number, {}, number_of) && !std::exchange(warned_, true)) {
    runtime_.warn(
        fmt::format("the journal has evaluation {} at another point, so it is done anew; the seed, the "
                    "settings or the kind of device (see INFOGEO_SIMD) may have changed",
                    number));
  }
  return std::nullopt;
}

void Journal::append(const Evaluation& evaluation, Point point) {
  if (!writer_) {
    writer_.emplace(path_, header_);
    const std::filesystem::path list = path_.parent_path() / program_list;
    if (!program_files_.empty() && !std::filesystem::exists(list)) std::ofstream(list) << program_files_;
  }
  writer_->append(evaluation, point);
}

ExportSummary export_journal(const std::string& state, const Sink& output, Runtime& runtime) {
  std::vector<std::filesystem::path> files;
  JournalIndex index;
  runtime.ranks().on_root([&] {
    files = journal_files(state);
    if (files.empty()) {
      throw input_error("there is no journal in {}\nGive the {} file of a search with {}, {}, or {} and {}.",
                        journal_folder(state).string(), key("output"), key("command"), key("run"),
                        key("plugin"), key("journal"));
    }
    index = index_journal(files, runtime);
  });
  const Index dimension = index.header.dimension;
  const bool is_table = names_csv(output.label);
  std::vector<Source> inputs(files.begin(), files.end());
  inputs.emplace_back(state);
  ResultStream stream(runtime, output, inputs, export_layout(index, is_table), /*stays_on_host=*/true);

  ExportSummary summary{std::ssize(index.entries)};
  const Index stretch = ceil_div(Index{1} << 22, dimension + 4);
  stream.with_writer([&](ResultWriter& writer) {
    for (Index first = 0; first < summary.evaluations; first += stretch) {
      const auto entries =
          std::span(index.entries).subspan(first, std::min(stretch, summary.evaluations - first));
      summary.failures += append_evaluations(entries, writer);
      writer.append("x", points_of(entries, files, dimension));
    }
  });
  std::vector<std::int32_t> places(dimension);
  std::iota(places.begin(), places.end(), 0);
  if (!is_table) stream.write("names", places);
  stream.finish();
  return summary;
}

}  // namespace infogeo::evolution

#include "engine/evolution/objectives/journal.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <fstream>
#include <sstream>

#include "engine/evolution/objectives/program_files.hpp"
#include "kernels/core/error.hpp"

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

}  // namespace

void refuse_changed_objective(const std::string& resumed, const std::string& what) {
  throw InputError(
      fmt::format("cannot resume {}: the objective's {} has changed\nRestore it, or add {} to go on with the "
                  "new one, or give {} another name.",
                  resumed, what, key("accept-changes"), key("output")));
}

JournalIndex index_journal(const std::vector<std::filesystem::path>& files, const Runtime& runtime) {
  JournalIndex index;
  for (Index file = 0; file < std::ssize(files); ++file) {
    JournalReader reader(files[file]);
    if (file == 0) index.header = reader.header();
    if (reader.header() != index.header) {
      throw InputError(fmt::format(
          "{} is of another objective than {}: {}\nRemove the one that does not belong.",
          files[file].string(), files[0].string(), header_difference(reader.header(), index.header)));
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

void clear_old_journal(const ObjectiveContext& context) {
  if (context.output.empty() || context.resumes) return;
  context.runtime.ranks().on_root([&] {
    const std::vector<std::filesystem::path> files = journal_files(context.output);
    if (files.empty()) return;
    const std::filesystem::path folder = journal_folder(context.output);
    if (!context.overwrite) {
      throw InputError(
          fmt::format("{} holds an earlier run's evaluations\nAdd {} to use them, or {} to replace them.",
                      folder.string(), key("resume"), key("overwrite")));
    }
    for (const std::filesystem::path& file : files) std::filesystem::remove(file);
    std::filesystem::remove(folder / program_list);
    rmdir(folder.c_str());
  });
}

Journal::Journal(const ObjectiveContext& context, const Attributes& identity, std::string program_files)
    : runtime_(context.runtime),
      path_(journal_file(context.output, context.runtime.ranks().rank())),
      header_{context.space.size(), context.space.names},
      program_files_(std::move(program_files)) {
  for (const auto& [key, value] : identity) header_.identity.push_back(key + "=" + to_text(value));
  const Ranks& ranks = context.runtime.ranks();
  ranks.on_root([&] {
    const std::filesystem::path folder = journal_folder(context.output);
    if (std::filesystem::exists(folder) &&
        (!std::filesystem::is_directory(folder) || access(folder.c_str(), W_OK) != 0))
      throw InputError(fmt::format("cannot keep a journal in {}\nMove that away, or give {} another name.",
                                   folder.string(), key("output")));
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
      throw InputError(
          fmt::format("cannot resume {}, the journal of another objective: {}\nRepeat the first run's "
                      "settings, or give {} another name.",
                      folder.string(), header_difference(index.header, header_), key("output")));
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

}  // namespace infogeo::evolution

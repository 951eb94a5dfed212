// Gives a corpus the columns of a caller's table.

#include <algorithm>
#include <array>
#include <map>

#include "drivers/commands/command.hpp"
#include "drivers/library/call.hpp"
#include "engine/corpus/corpus_file.hpp"
#include "engine/corpus/corpus_writer.hpp"
#include "engine/io/errors.hpp"
#include "engine/runtime/shared_input.hpp"
#include "infogeo/session.hpp"

namespace infogeo {
namespace {

struct AnnotationSettings {
  Source corpus;
  std::vector<Source> columns;
  std::array<Source, note_names.size()> notes;
  Sink output;

  void declare(SettingList& list) {
    list.argument("corpus", corpus, "");
    list.arguments("columns", columns, "").optional();
    for (std::size_t note = 0; note < notes.size(); ++note) list.input(note_names[note], notes[note], "", "");
    list.output(output, "");
  }
};

std::vector<std::string> cells_of(const Source& column, const CorpusFile& corpus) {
  constexpr std::size_t longest_cell = 1024;  // HDF5 gives every string of a list the room of the longest
  const auto* cells = column.memory<MemoryTexts>();
  if (cells == nullptr) throw input_error("the column '{}' must be a list of texts", column);
  if (std::ssize(*cells) != corpus.documents())
    throw input_error("the column '{}' has {} rows, but {} has {} documents", column, cells->size(),
                      corpus.name(), corpus.documents());
  const auto is_long = [](const std::string& cell) { return cell.size() > longest_cell; };
  if (const auto found = std::ranges::find_if(*cells, is_long); found != cells->end())
    throw input_error("row {} of the column '{}' has more than {} bytes", found - cells->begin(), column,
                      longest_cell);
  return {cells->begin(), cells->end()};
}

/// The corpus's lists of text but its vocabulary, with the given ones added or in their place.
std::map<std::string, std::vector<std::string>> text_datasets(const CorpusFile& corpus,
                                                              const AnnotationSettings& settings) {
  std::map<std::string, std::vector<std::string>> datasets;
  if (const Hdf5File* file = corpus.file()) {
    for (const std::string& path : file->dataset_names()) {
      const Dataset dataset = file->dataset(path);
      if (!dataset.element() && path != "/vocabulary") datasets[path] = dataset.read_strings();
    }
  }
  for (std::size_t note = 0; note < settings.notes.size(); ++note) {
    if (!settings.notes[note].empty())
      datasets[DocumentNotes::dataset_of(note)] = cells_of(settings.notes[note], corpus);
  }
  for (const Source& column : settings.columns) {
    std::vector<std::string>& names = datasets["/column_names"];
    const auto place = std::ranges::find(names, column.label()) - names.begin();
    if (place == std::ssize(names)) names.push_back(column.label());
    datasets[fmt::format("/columns/{}", place)] = cells_of(column, corpus);
  }
  return datasets;
}

void write_annotated(const AnnotationSettings& settings) {
  const CorpusFile corpus(settings.corpus);
  corpus.require_whole_counts();
  const OutputFile output(settings.output, {settings.corpus});
  CorpusWriter writer(output);
  for (const auto& [path, texts] : text_datasets(corpus, settings)) writer.file().write_strings(path, texts);
  for_each_document(corpus, [&](Index /*row*/, const Document& document) { writer.add(document); });
  Attributes attributes = corpus.attributes();
  for (const char* name : {"format_version", "program_version"}) attributes.erase(name);
  writer.finish(corpus.vocabulary(), attributes);
}

}  // namespace

Result Session::annotate(const Options& options) {
  AnnotationSettings settings;
  library::EngineTurn turn;
  library::Call call(*state_, "annotate", [&](SettingList& list) { settings.declare(list); }, options, turn);
  call.run([&] {
    require_same_on_all_ranks(call.ranks(), settings.corpus);
    for (const Source& column : settings.columns) require_same_on_all_ranks(call.ranks(), column);
    call.ranks().on_root([&] { write_annotated(settings); });
  });
  Result result = call.deliver({"{}"});
  state_->put_back(call.runtime());
  return result;
}

}  // namespace infogeo

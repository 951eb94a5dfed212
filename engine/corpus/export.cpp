#include "engine/corpus/export.hpp"

#include <fmt/format.h>

#include "engine/corpus/formats/formats.hpp"
#include "engine/io/array/npz_writer.hpp"
#include "engine/io/byte_sink.hpp"
#include "kernels/core/error.hpp"

namespace infogeo {
namespace {

void write_count_text(const CorpusFile& corpus, bool is_ldac, const OutputFile& output) {
  ByteSink sink(output);
  if (!is_ldac)
    sink.write(fmt::format("%%MatrixMarket matrix coordinate integer general\n{} {} {}\n", corpus.documents(),
                           corpus.terms(), corpus.nonzeros()));
  std::string text;
  for_each_document(corpus, [&](Index row, const Document& document) {
    text = is_ldac ? std::to_string(document.size()) : "";
    for (Index k = 0; k < document.size(); ++k) {
      if (is_ldac) fmt::format_to(std::back_inserter(text), " {}:{}", document.words[k], document.counts[k]);
      if (!is_ldac)
        fmt::format_to(std::back_inserter(text), "{} {} {}\n", row + 1, document.words[k] + 1,
                       document.counts[k]);
    }
    sink.write(is_ldac ? text + '\n' : text);
  });
  sink.finish();
}

void write_scipy(const CorpusFile& corpus, const OutputFile& output) {
  NpzWriter zip(output);
  zip.begin("format", "S3", {});
  zip.write("csr");
  zip.begin("shape", "i8", {2});
  zip.write(bytes_of(Shape{corpus.documents(), corpus.terms()}));
  std::vector<Index> ends = {0};
  for (const bool words : {true, false}) {
    zip.begin(words ? "indices" : "data", "i4", {corpus.nonzeros()});
    for_each_document(corpus, [&](Index /*row*/, const Document& document) {
      zip.write({reinterpret_cast<const char*>((words ? document.words : document.counts).data()),
                 document.words.size_bytes()});
      if (words) ends.push_back(ends.back() + document.size());
    });
  }
  zip.begin("indptr", "i8", {std::ssize(ends)});
  zip.write(bytes_of(ends));
  zip.finish();
}

void write_notes(const DocumentNotes& notes, Index documents, const OutputFile& output) {
  ByteSink sink(output);
  for (Index row = -1; row < documents; ++row) {
    std::string line = row < 0 ? "document" : std::to_string(row);
    for (std::size_t note = 0; note < note_names.size(); ++note) {
      if (!notes.columns[note].empty())
        line.append(",").append(row < 0 ? note_names[note] : csv_field(notes.columns[note][row]));
    }
    sink.write(line + '\n');
  }
  sink.finish();
}

}  // namespace

void ExportSettings::declare(SettingList& list) {
  list.argument("corpus", corpus, "From 'corpus import' or 'corpus generate'");
  list.output(output, "The counts: .ldac, .mm or .mtx, each also with .gz, or .npz").required();
  list.choice("format", format, {"auto", "ldac", "mm", "npz"},
              "LDA-C, Matrix Market or SciPy; auto goes by the name");
}

std::vector<std::string> export_corpus(const ExportSettings& settings) {
  const std::string& path = settings.output.label;
  const std::string stem = path.ends_with(".gz") ? path.substr(0, path.size() - 3) : path;
  const std::string format = settings.format == "auto" ? format_by_name(stem) : settings.format;
  if ((format != "ldac" && format != "mm" && format != "npz") || (format == "npz" && stem != path) ||
      stem.ends_with(".bz2") || stem.ends_with(".xz") || stem.ends_with(".zst"))
    throw InputError(fmt::format(
        "cannot tell how to write {}\nEnd its name in .ldac, .mm or .mtx, with or without .gz, or in .npz.",
        path));
  const CorpusFile corpus(settings.corpus);
  corpus.require_whole_counts();
  const DocumentNotes notes = corpus.notes();
  std::vector<std::string> files = {path, stem + ".vocab"};
  // Another corpus's notes must not stay beside these counts.
  if (!notes.empty() || std::filesystem::exists(stem + ".documents.csv"))
    files.push_back(stem + ".documents.csv");
  std::deque<OutputFile> outputs;
  for (const std::string& file : files)
    outputs.emplace_back(Sink{file, settings.output.overwrite}, std::vector{settings.corpus});

  ByteSink words(outputs[1]);
  for (const std::string& word : corpus.vocabulary()) {
    if (word.find_first_of("\r\n") != std::string::npos)
      throw InputError(fmt::format("a word of {} holds a line break", corpus.name()));
    words.write(word + '\n');
  }
  // The counts may prove damaged, and then older counts must keep their words.
  format == "npz" ? write_scipy(corpus, outputs[0]) : write_count_text(corpus, format == "ldac", outputs[0]);
  words.finish();
  if (outputs.size() > 2) write_notes(notes, corpus.documents(), outputs[2]);
  return files;
}

}  // namespace infogeo

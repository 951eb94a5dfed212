// A corpus in other programs' formats.

#include <fmt/format.h>

#include "engine/corpus/formats/formats.hpp"
#include "engine/io/array/npz_writer.hpp"
#include "engine/io/byte_sink.hpp"
#include "engine/io/text/numbers.hpp"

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

}  // namespace

void write_counts(const CorpusFile& corpus, Format format, const OutputFile& output) {
  format == Format::npz ? write_scipy(corpus, output)
                        : write_count_text(corpus, format == Format::ldac, output);
}

void write_notes(const DocumentNotes& notes, Index documents, const OutputFile& output) {
  ByteSink sink(output);
  std::vector<std::size_t> written;
  std::string line = "document";
  for (std::size_t note = 0; note < notes.columns.size(); ++note) {
    const bool is_kept = note >= first_kept_note;
    if (notes.columns[note].empty() || note == snippet_note) continue;
    if (!is_kept && std::ranges::count(notes.kept_names, note_names[note]) > 0) continue;
    written.push_back(note);
    line.append(",").append(is_kept ? csv_field(notes.kept_names[note - first_kept_note]) : note_names[note]);
  }
  sink.write(line + '\n');
  for (Index row = 0; row < documents; ++row) {
    line = std::to_string(row);
    for (const std::size_t note : written) {
      const std::string& text = notes.columns[note][row];
      // A negative number is no formula, and must be read back as a number.
      const bool is_negative = note >= first_kept_note && text.starts_with('-') && parse_number<double>(text);
      line.append(",").append(is_negative ? text : csv_field(text));
    }
    sink.write(line + '\n');
  }
  sink.finish();
}

}  // namespace infogeo

#pragma once

// The formats of text and counts that an import reads. A reader cuts its file into records, which the
// Intake's threads parse.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/corpus/intake.hpp"
#include "engine/io/choices.hpp"
#include "engine/io/input_path.hpp"
#include "engine/io/source.hpp"
#include "engine/io/table/options.hpp"
#include "engine/io/text/line_reader.hpp"

namespace infogeo {

/// `automatic` stands for a format that is yet to be found out.
enum class Format {
  automatic,
  lines,
  jsonl,
  csv,
  folder,
  wiki,
  dictd,
  mallet,
  low,
  ldac,
  svmlight,
  vw,
  uci,
  mm,
  npz,
  h5ad
};
constexpr auto names_of(Format /*unused*/) {
  return std::array{"auto", "lines", "jsonl",    "csv", "folder", "wiki", "dictd", "mallet",
                    "low",  "ldac",  "svmlight", "vw",  "uci",    "mm",   "npz",   "h5ad"};
}

struct FormatOptions {
  TableOptions table;  // its encoding serves every format
  std::string text_column;
  std::array<std::string, note_names.size()> note_columns;
  std::string keep_column;  // a name a line
  bool no_quotes = false;
  std::string heading;
  FolderFilter files;
  bool keep_markup = false;
  std::optional<Index> first_id;
  bool transpose = false;
  std::string layer;

  std::string encoding_of(const std::string& path) const { return table.for_file(path).encoding; }
  /// The names in `keep_column`, each once.
  std::vector<std::string> kept_columns() const;
  /// Throws if an option is given that `format` would ignore.
  void require_used_by(Format format) const;
};

/// Whether a format's terms are numbers, words to be taken as they are, or come from text.
enum class TermKind : Index { id, token, text };

/// What a reader finds out about its input.
struct Findings {
  TermKind kind = TermKind::text;
  Index declared_terms = 0;
  std::optional<Index> declared_first_id;
  std::vector<std::string> words;  // if the file names its terms
  std::string remark;              // what was guessed
};

/// What the reader of one input is given, beside what it finds.
struct Reading : Findings {
  const FormatOptions& options;
  Intake& intake;
  std::filesystem::path scratch;  // a free name for a nameless file
  Index named_terms = 0;          // of the vocabulary that ids refer to, if there is one
  Bookmark resume_from;
  /// Whether a checkpoint is due. It may throw, to end an import that cannot make one.
  std::function<bool()> must_pause = [] { return false; };
  std::function<void(const Bookmark&)> pause;

  /// For a share of a dump: it runs from the first page that starts beyond one point to the first beyond
  /// the other. The reader says where those are, if there are any.
  std::optional<SeekPoint> entry;
  std::optional<SeekPoint> exit;
  std::optional<Bookmark> entered_at;
  std::optional<Bookmark> left_at;

  /// Goes to where a resumed import had stopped. A reader calls it after the header, if there is one.
  void skip_what_is_read(LineReader& lines) const { lines.skip_to(resume_from); }
  /// Makes a checkpoint if one is due. A reader calls it when all that it has read is in the intake.
  void between_records(const LineReader& lines) const {
    if (must_pause()) pause(lines.bookmark());
  }
  Index term_limit() const { return named_terms > 0 ? named_terms : max_terms; }
};

struct FormatReader {
  bool can_pause;  // whether a checkpoint may fall inside an input
  void (*read_lines)(LineReader&, Reading&);
  void (*read_path)(const std::string&, Reading&) = nullptr;  // if the input is no single text file
};

FormatReader reader_of(Format format);

/// The files of an import, and how to read them.
struct ImportInputs {
  std::vector<std::string> paths;  // "-" is standard input
  Format format = Format::automatic;
  FormatOptions options;
  std::string options_key;           // any text that stands for the options, by which ranks compare theirs
  std::optional<MemoryTexts> texts;  // a caller's documents; the one path is then only their label
};

/// One input of an import, opened, with the format that is given or guessed.
class OpenInput {
 public:
  OpenInput(std::string path, const ImportInputs& inputs, int threads);

  const std::string& name() const { return lines_ ? lines_->name() : path_; }
  Format format() const { return format_; }
  /// Throws unless the input has the format of the inputs before it.
  void require_format(Format expected) const;

  bool is_compressed() const { return lines_ && lines_->is_compressed(); }
  /// Where a share may begin, at or soon after a byte of the file. Only a wiki's dump has such places.
  std::optional<SeekPoint> entry_after(Index byte) const;

  void read(Reading& reading);

 private:
  std::string path_;
  std::optional<MemoryTexts> texts_;
  std::optional<LineReader> lines_;
  Format format_;
};

/// Format::automatic unless the name alone says which format it is.
Format format_by_name(const std::string& path);
/// Refuses a format that it knows but cannot read, rather than take it for prose.
Format guess_format(const LineReader& lines);
/// Whether a file's first bytes are those of a dump, or of wikiextractor's output.
bool starts_as_wiki(std::string_view head);
inline bool is_from_wikiextractor(const LineReader& lines) { return lines.head().starts_with("<doc "); }
/// The suffix before any .gz or the like, in lower case and with its point.
std::string suffix_under_compression(const std::string& name);

/// Throws, naming them all, if any of a folder's `files` are not plain text.
void require_plain_texts(const std::vector<std::string>& files, const FormatOptions& options, int threads);
/// A dictd dictionary's index and text.
std::array<std::string, 2> dictd_files(const std::string& path);
/// Whether `path` is a dictd dictionary's `.index`, its `.dict[.dz]`, or the name that they share.
bool names_dictd(const std::string& path);

bool parse_plain_text(std::string_view record, DocumentBuilder& document);
/// Throws unless `text` is a count; `field` is shown.
Index parse_count(std::string_view text, std::string_view field);

void read_csv(LineReader& lines, Reading& reading);
void read_dictd(const std::string& path, Reading& reading);
void read_folder(const std::string& path, Reading& reading);
void read_h5ad(const std::string& path, Reading& reading);
void read_json(LineReader& lines, Reading& reading);
void read_ldac(LineReader& lines, Reading& reading);
void read_low(LineReader& lines, Reading& reading);
void read_mallet(LineReader& lines, Reading& reading);
void read_matrix_market(LineReader& lines, Reading& reading);
/// Format::lines takes each as a text, and Format::low as tokens that are separated by NUL.
void read_memory_texts(MemoryTexts texts, const std::string& name, Format format, Reading& reading);
void read_plain_lines(LineReader& lines, Reading& reading);
void read_scipy(const std::string& path, Reading& reading);
/// Without a `first_id`, the ids are kept as they are, and may be one above the limit.
void read_svmlight(LineReader& lines, Reading& reading);
void read_uci(LineReader& lines, Reading& reading);
void read_vowpal_wabbit(LineReader& lines, Reading& reading);
/// A MediaWiki dump, or what wikiextractor makes of one.
void read_wiki(LineReader& lines, Reading& reading);

/// Writes and publishes the counts as Format::ldac, Format::mm or Format::npz.
void write_counts(const CorpusFile& corpus, Format format, const OutputFile& output);
/// Writes and publishes the documents' notes as CSV.
void write_notes(const DocumentNotes& notes, Index documents, const OutputFile& output);

}  // namespace infogeo

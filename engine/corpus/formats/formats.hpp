#pragma once

// The formats that `corpus import` reads. A reader cuts its file into records, which the Intake's threads
// parse.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/corpus/intake.hpp"
#include "engine/io/input_path.hpp"
#include "engine/io/table/options.hpp"
#include "engine/io/text/line_reader.hpp"
#include "engine/runtime/settings.hpp"

namespace infogeo {

struct FormatSettings {
  TableOptions table;  // its encoding serves every format
  std::string text_column;
  std::array<std::string, note_names.size()> note_columns;
  bool no_quotes = false;
  std::string heading;
  FolderFilter files;
  bool keep_markup = false;
  std::optional<Index> first_id;
  bool transpose = false;
  std::string layer;

  void declare(SettingList& list);
  std::string encoding_of(const std::string& path) const { return table.for_file(path).encoding; }
  /// Throws if one is given that `format` would ignore.
  void require_used_by(const std::string& format) const;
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
  const FormatSettings& settings;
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

  /// After the header, if any.
  void skip_what_is_read(LineReader& lines) const { lines.skip_to(resume_from); }
  /// Where all that has been read is in the intake.
  void between_records(const LineReader& lines) const {
    if (must_pause()) pause(lines.bookmark());
  }
  Index term_limit() const { return named_terms > 0 ? named_terms : max_terms; }
};

struct Format {
  std::string name;
  bool can_pause;
  void (*read_lines)(LineReader&, Reading&);
  void (*read_path)(const std::string&, Reading&) = nullptr;  // if it is no single text file
};

const std::vector<Format>& all_formats();
const Format& format_named(const std::string& name);

/// Empty unless the name alone says which it is.
std::string format_by_name(const std::string& path);
/// Refuses a format that it knows but cannot read, rather than take it for prose.
std::string guess_format(const LineReader& lines);
/// A dump, or wikiextractor's output.
bool starts_as_wiki(std::string_view head);
inline bool is_from_wikiextractor(const LineReader& lines) { return lines.head().starts_with("<doc "); }
/// In lower case, with its point.
std::string suffix_under_compression(const std::string& name);

/// Throws, naming them all, if any of a folder's `files` are not plain text.
void require_plain_texts(const std::vector<std::string>& files, const FormatSettings& settings, int threads);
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
void read_plain_lines(LineReader& lines, Reading& reading);
void read_scipy(const std::string& path, Reading& reading);
/// Unless --first-id says, its ids are kept as they are, and may be one above the limit.
void read_svmlight(LineReader& lines, Reading& reading);
void read_uci(LineReader& lines, Reading& reading);
void read_vowpal_wabbit(LineReader& lines, Reading& reading);
/// A MediaWiki dump, or what wikiextractor makes of one.
void read_wiki(LineReader& lines, Reading& reading);
void read_wikiextractor(LineReader& lines, Reading& reading);

}  // namespace infogeo

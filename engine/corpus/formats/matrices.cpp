// Sparse matrices of counts. Matrix Market and UCI's bags of words give a size, and then a line for each
// entry, counting from 1. SciPy's save_npz and AnnData's .h5ad hold the same three arrays.

#include <cmath>

#include "engine/corpus/formats/formats.hpp"
#include "engine/io/array/array_reader.hpp"
#include "engine/io/array/labels.hpp"
#include "engine/io/errors.hpp"
#include "engine/io/hdf5_booleans.hpp"
#include "engine/io/table/cell.hpp"
#include "engine/io/text/numbers.hpp"

namespace infogeo {
namespace {

/// Takes a sparse matrix's entries in any order, and gives the intake its rows. They wait on the disk, in
/// buckets of rows, and one bucket at a time is sorted in memory.
class Triples {
 public:
  /// `entries` is a claim, and only sets the number of buckets. The shape is the file's, before any
  /// transposition.
  Triples(std::string name, Index rows, Index columns, Index entries, Reading& reading);

  /// The row and the column count from 0, and lie within the shape.
  void add(Index row, Index column, Index count);
  void finish(const DocumentNotes& notes = {});

 private:
  struct Triple {
    Index document;
    Entry entry;
  };
  void spill(std::size_t bucket);
  std::vector<Triple> sorted_bucket(Index bucket) const;

  std::string name_;
  Reading& reading_;
  Index documents_;
  Index terms_;
  Index entries_ = 0;
  Spool spool_;
  std::vector<std::vector<Triple>> buckets_;
  Index bucket_rows_ = 1;
};

Triples::Triples(std::string name, Index rows, Index columns, Index entries, Reading& reading)
    : name_(std::move(name)),
      reading_(reading),
      documents_(reading.options.transpose ? columns : rows),
      terms_(reading.options.transpose ? rows : columns),
      spool_(reading.scratch, Spool::Use::nameless),
      buckets_(std::clamp<Index>(entries >> 23, 1, 1024)) {
  if (documents_ < 0 || documents_ > Index{1} << 40 || terms_ < 0 || terms_ > max_terms)
    throw input_error(
        "{} claims {} documents of {} terms, and the limit for terms is {}\nIf its rows are words, give {}.",
        name_, documents_, terms_, max_terms, key("transpose"));
  const Index named = reading.named_terms;
  if (named > 0 && named != terms_ && (named < terms_ || named == documents_))
    throw input_error(
        "{} has {} documents of {} terms, but the vocabulary has {} words{}", name_, documents_, terms_,
        named, named == documents_ ? fmt::format("\nIf its rows are words, give {}.", key("transpose")) : "");
  bucket_rows_ = documents_ / std::ssize(buckets_) + 1;
  reading.kind = TermKind::id;
  reading.declared_terms = terms_;
}

void Triples::add(Index row, Index column, Index count) {
  if (reading_.options.transpose) std::swap(row, column);
  const std::size_t bucket = row / bucket_rows_;
  buckets_[bucket].push_back({row, {static_cast<std::int32_t>(column), static_cast<std::int32_t>(count)}});
  ++entries_;
  if (buckets_[bucket].size() == 8192) spill(bucket);
}

void Triples::spill(std::size_t bucket) {
  spool_.append({Spool::Kind::triples, 0, static_cast<Index>(bucket)}, bytes_of(buckets_[bucket]));
  buckets_[bucket].clear();
  reading_.must_pause();
}

std::vector<Triples::Triple> Triples::sorted_bucket(Index bucket) const {
  std::vector<Triple> triples = buckets_[bucket];
  for (const Spool::Frame& frame : spool_.frames()) {
    if (frame.owner != bucket) continue;
    const std::string bytes = spool_.read(frame);
    for (std::string_view rest = bytes; !rest.empty();) triples.push_back(unpack<Triple>(rest));
  }
  std::ranges::stable_sort(triples, {}, &Triple::document);
  return triples;
}

void Triples::finish(const DocumentNotes& notes) {
  // Empty rows and unused words cost nothing in the file, but they would in ours.
  const bool are_named = reading_.named_terms > 0 || !reading_.words.empty();
  if (documents_ > 100'000 + 100 * entries_ || (!are_named && terms_ > (1 << 21) + 100 * entries_))
    throw input_error("{} claims {} documents of {} terms, but has only {} entries\nIts header is damaged.",
                      name_, documents_, terms_, entries_);
  reading_.intake.begin(name_, [](std::string_view record, DocumentBuilder& document) {
    while (!record.empty()) {
      const auto entry = unpack<Entry>(record);
      document.add_id(entry.word, entry.count);
    }
    return true;
  });
  std::string record;
  Intake::Notes own(notes.columns.size());
  for (Index bucket = 0, row = 0; row < documents_; ++bucket) {
    const std::vector<Triple> triples = sorted_bucket(bucket);
    auto next = triples.begin();
    for (; row < std::min(documents_, (bucket + 1) * bucket_rows_); ++row) {
      record.clear();
      for (; next != triples.end() && next->document == row; ++next) pack(record, next->entry);
      for (std::size_t note = 0; note < own.size(); ++note) {
        if (!notes.columns[note].empty()) own[note] = notes.columns[note].at(row);
      }
      reading_.intake.add(record, 0, own);
      reading_.must_pause();
    }
  }
}

using MatrixSize = std::array<Index, 3>;  // rows, columns, entries

std::optional<std::string_view> next_content(LineReader& lines) {
  while (const auto line = lines.next()) {
    if (const std::string_view content = trim(*line); !content.empty() && content[0] != '%') return content;
  }
  return std::nullopt;
}

void read_entries(LineReader& lines, const MatrixSize& size, bool has_counts, bool symmetric,
                  Reading& reading) {
  const Index size_line = lines.line_number();
  const std::string advice =
      fmt::format("The size is taken from line {}; check that it is there.", size_line);
  Triples triples(lines.name(), size[0], size[1], size[2], reading);
  Index entries = 0;
  for (; const auto line = next_content(lines); ++entries) {
    std::string_view rest = *line;
    const std::optional<Index> row = parse_whole_number(take_field(rest));
    const std::optional<Index> column = parse_whole_number(take_field(rest));
    const std::string_view value = has_counts ? take_field(rest) : "1";
    if (!row || !column || value.empty() || !trim(rest).empty())
      lines.fail(
          fmt::format("expected 'document word{}', found '{}'", has_counts ? " count" : "", excerpt(*line)));
    if (*row < 1 || *row > size[0] || *column < 1 || *column > size[1])
      lines.fail(fmt::format("the entry ({}, {}) lies outside the size of {} by {}, which counts from 1\n{}",
                             *row, *column, size[0], size[1], advice));
    if (entries == size[2])
      lines.fail(fmt::format("there are more than the {} entries announced\n{}", size[2], advice));
    Index count = 0;
    try {
      count = parse_count(value, *line);
    } catch (const InputError& error) {
      lines.fail(error.message());
    }
    triples.add(*row - 1, *column - 1, count);
    if (symmetric && row != column) triples.add(*column - 1, *row - 1, count);
  }
  if (entries != size[2])
    lines.fail(
        fmt::format(
            "{} entries are announced, but there are {}\nThe file is cut short, or lacks its size line.",
            size[2], entries),
        size_line);
  triples.finish();
}

/// An array's values in turn, each of which must be a whole number from 0 to a limit.
class WholeNumbers {
 public:
  WholeNumbers(const std::string& specification, std::string advice)
      : array_(specification, {}), advice_(std::move(advice)) {}

  const ArrayReader& array() const { return array_; }

  Index next(Index least, Index most) {
    constexpr Index at_once = 1 << 16;
    if (place_ == array_.items())
      throw input_error("{} has only {} values\nThe file is damaged.", array_.name(), place_);
    if (place_ % at_once == 0) {
      values_.resize(std::min(at_once, array_.items() - place_));
      array_.read(place_, std::ssize(values_), values_.data());
    }
    const double value = values_[place_ % at_once];
    if (value != std::floor(value) || value < static_cast<double>(least) || value > static_cast<double>(most))
      throw input_error("{} is {}, and must be a whole number from {} to {}\n{}", array_.item_name(place_),
                        value, least, most, advice_);
    ++place_;
    return static_cast<Index>(value);
  }

 private:
  ArrayReader array_;
  std::string advice_;
  std::vector<double> values_;
  Index place_ = 0;
};

constexpr const char* damaged = "The file is damaged.";

/// `prefix` and an array's name give its specification.
void read_sparse(const std::string& name, const std::string& prefix, const std::string& layout,
                 const Shape& shape, const std::string& advice, const DocumentNotes& notes,
                 Reading& reading) {
  if (layout != "csr" && layout != "csc" && layout != "coo")
    throw input_error("{} has the layout '{}'\nSave it after .tocsr().", name, excerpt(layout));
  WholeNumbers counts(prefix + "data", advice);
  const Index entries = counts.array().items();
  Triples triples(name, shape[0], shape[1], entries, reading);
  if (layout == "coo") {
    WholeNumbers rows(prefix + "row", damaged);
    WholeNumbers columns(prefix + "col", damaged);
    for (Index k = 0; k < entries; ++k)
      triples.add(rows.next(0, shape[0] - 1), columns.next(0, shape[1] - 1), counts.next(0, max_count));
    return triples.finish(notes);
  }
  const int outer = layout == "csr" ? 0 : 1;
  WholeNumbers ends(prefix + "indptr", damaged);
  WholeNumbers indices(prefix + "indices", damaged);
  Index done = ends.next(0, 0);
  for (Index line = 0; line < shape[outer]; ++line) {
    for (const Index end = ends.next(line + 1 == shape[outer] ? entries : done, entries); done < end;
         ++done) {
      const Index other = indices.next(0, shape[1 - outer] - 1);
      triples.add(outer == 0 ? line : other, outer == 0 ? other : line, counts.next(0, max_count));
    }
  }
  triples.finish(notes);
}

/// Each in the fewest digits that give it back. NaN is missing.
template <class Real>
std::vector<std::string> texts_of_reals(const Dataset& dataset, Index count) {
  dataset.require_shape({count});
  std::vector<std::string> texts;
  for (const Real value : dataset.read_all<Real>())
    texts.push_back(std::isnan(value) ? "" : fmt::format("{}", value));
  return texts;
}

/// A column of AnnData's obs or var, as text. What is missing is empty. Only one that `is_kept` may hold
/// fractions, and it spells its bools as pandas does.
std::vector<std::string> frame_column(const Hdf5File& file, const std::string& frame, const std::string& name,
                                      Index rows, bool is_kept) {
  const std::string column = frame + "/" + name;
  if (!file.has(column)) throw input_error("{} has no {}", file.name(), column);
  const auto texts_of = [&](const std::string& path, Index count) {
    const Dataset dataset = file.dataset(path);
    if (is_kept && dataset.element() == Element::float32) return texts_of_reals<float>(dataset, count);
    if (is_kept && dataset.element() == Element::float64) return texts_of_reals<double>(dataset, count);
    Labels labels = read_labels(file.name() + ":" + path, count, {.allows_gaps = true, .is_verbatim = true});
    if (is_kept && holds_booleans(file, path)) {
      for (std::string& value : labels.names) value = value == "0" ? "False" : "True";
    }
    std::vector<std::string> texts;
    for (const std::int32_t code : labels.codes) texts.push_back(code < 0 ? "" : labels.names[code]);
    return texts;
  };
  const bool has_codes = file.has(column + "/codes");
  // anndata 0.7 keeps the categories apart.
  if (const std::string list = has_codes ? column + "/categories" : frame + "/__categories/" + name;
      file.has(list)) {
    const std::vector<std::string> categories =
        texts_of(file.has(list + "/values") ? list + "/values" : list, -1);
    WholeNumbers codes(file.name() + ":" + column + (has_codes ? "/codes" : ""), damaged);
    std::vector<std::string> texts;
    for (Index row = 0; row < rows; ++row) {
      const Index code = codes.next(-1, std::ssize(categories) - 1);
      texts.push_back(code < 0 ? "" : categories[code]);
    }
    return texts;
  }
  if (!file.has(column + "/values")) return texts_of(column, rows);
  std::vector<std::string> texts = texts_of(column + "/values", rows);
  if (!file.has(column + "/mask")) return texts;
  WholeNumbers mask(file.name() + ":" + column + "/mask", damaged);
  for (std::string& text : texts) {
    if (mask.next(0, 1) == 1) text.clear();
  }
  return texts;
}

/// The columns of AnnData's obs or var. Some are groups of datasets.
std::vector<std::string> frame_columns(const Hdf5File& file, const std::string& frame) {
  std::vector<std::string> names;
  for (const std::string& path : file.dataset_names()) {
    if (!path.starts_with(frame + "/")) continue;
    std::string name = path.substr(frame.size() + 1);
    for (const std::string_view part : {"/codes", "/values", "/mask", "/categories"}) {
      if (name.ends_with(part)) name.resize(name.size() - part.size());
    }
    if (!name.starts_with("__categories/") && name != "_index" && std::ranges::count(names, name) == 0)
      names.push_back(std::move(name));
  }
  return names;
}

}  // namespace

void read_matrix_market(LineReader& lines, Reading& reading) {
  const std::string banner = normalise(lines.next().value_or(""));
  const auto says = [&](const char* word) { return banner.find(word) != std::string::npos; };
  if (!says("%matrixmarket") || !says("coordinate") || says("complex") || says("skew") || says("hermitian"))
    lines.fail(fmt::format("expected '%%MatrixMarket matrix coordinate real general', found '{}'\nSave a "
                           "sparse matrix of counts.",
                           excerpt(banner)),
               1);
  const std::string_view line = next_content(lines).value_or("");
  std::string_view rest = line;
  MatrixSize size{};
  for (Index& number : size) number = parse_number<Index>(take_field(rest)).value_or(-1);
  if (std::ranges::min(size) < 0 || !trim(rest).empty() || (says("symmetric") && size[0] != size[1]))
    lines.fail(fmt::format("expected the size line, 'documents words entries', found '{}'", excerpt(line)));
  read_entries(lines, size, !says("pattern"), says("symmetric"), reading);
}

void read_uci(LineReader& lines, Reading& reading) {
  MatrixSize size{};
  for (std::size_t k = 0; k < size.size(); ++k) {
    const std::string_view line = next_content(lines).value_or("");
    size[k] = parse_number<Index>(line).value_or(-1);
    if (size[k] < 0)
      lines.fail(fmt::format("expected the number of {}, found '{}'",
                             std::array{"documents", "words", "entries"}[k], excerpt(line)));
  }
  read_entries(lines, size, true, false, reading);
}

void read_scipy(const std::string& path, Reading& reading) {
  std::string layout;
  try {
    layout = read_labels(path + ":format", 1).names[0];
  } catch (const InputError& error) {
    const std::string_view reason = error.message();
    throw input_error("{}\nGive a file from scipy.sparse.save_npz.", reason.substr(0, reason.find('\n')));
  }
  WholeNumbers extents(path + ":shape", damaged);
  const Shape shape = {extents.next(0, Index{1} << 40), extents.next(0, Index{1} << 40)};
  read_sparse(path, path + ":", layout, shape, "Topic models take counts, not weights such as tf-idf.", {},
              reading);
}

void read_h5ad(const std::string& path, Reading& reading) {
  const FormatOptions& options = reading.options;
  const Hdf5File file = Hdf5File::open(path);
  if (file.has("/var") && !file.attributes("/var").contains("_index"))
    throw input_error(
        "{} has the layout of anndata before 0.7\nRead it with a newer anndata, and write it again.", path);
  std::string matrix = options.layer.empty() || options.layer == "X" ? "/X" : "/layers/" + options.layer;
  if (options.layer == "raw" && !file.has(matrix)) matrix = "/raw/X";
  if (!file.has(matrix))
    throw input_error("{} has no {}\nGive an AnnData file, and {} if its counts are in one.", path, matrix,
                      key("layer"));
  const bool is_sparse = file.has(matrix + "/indptr");
  const Shape shape = is_sparse ? file.array_attribute(matrix, "shape") : file.dataset(matrix).shape();
  if (shape.size() != 2) throw input_error("{}:{} is not a matrix", path, matrix);

  const std::array<std::string, 2> frames = {"/obs", matrix == "/raw/X" ? "/raw/var" : "/var"};
  const auto column_of = [&](int axis, const std::string& name, bool is_kept = false) {
    return frame_column(file, frames[axis],
                        name.empty() ? file.attribute<std::string>("_index", frames[axis]) : name,
                        shape[axis], is_kept);
  };
  const int documents = options.transpose ? 1 : 0;
  reading.words = column_of(1 - documents, "");
  DocumentNotes notes(options.kept_columns());
  for (std::size_t kept = 0; kept < notes.kept_names.size(); ++kept) {
    const std::vector<std::string> names = frame_columns(file, frames[documents]);
    const std::string table = fmt::format("{}:{}", path, frames[documents]);
    if (names.empty())
      throw input_error("{} has no column '{}'\nIt has none.", table, notes.kept_names[kept]);
    notes.columns[first_kept_note + kept] =
        column_of(documents, names[Headings(table, names).require(notes.kept_names[kept])], true);
  }
  for (std::size_t note = 0; note < note_names.size(); ++note) {
    const std::string& name = options.note_columns[note];
    if (name != "none" && (note == id_note || !name.empty()))
      notes.columns[note] = column_of(documents, name);
  }

  const std::string advice =
      fmt::format("These look normalised. Give the layer with the counts, as in {} counts or {} raw.",
                  key("layer"), key("layer"));
  if (is_sparse)
    return read_sparse(path, path + ":" + matrix + "/",
                       file.attribute<std::string>("encoding-type", matrix).substr(0, 3), shape, advice,
                       notes, reading);
  WholeNumbers counts(path + ":" + matrix, advice);
  Triples triples(path, shape[0], shape[1], counts.array().items(), reading);
  for (Index k = 0; k < counts.array().items(); ++k) {
    if (const Index count = counts.next(0, max_count); count > 0)
      triples.add(k / shape[1], k % shape[1], count);
  }
  triples.finish(notes);
}

}  // namespace infogeo

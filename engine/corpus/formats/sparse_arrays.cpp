// SciPy's save_npz and AnnData's .h5ad, which hold the same three arrays.

#include <fmt/format.h>

#include <cmath>

#include "engine/corpus/formats/triples.hpp"
#include "engine/io/array/array_reader.hpp"
#include "engine/io/array/labels.hpp"
#include "kernels/core/error.hpp"

namespace infogeo {
namespace {

/// An array's values in turn, each of which must be a whole number from 0 to a limit.
class WholeNumbers {
 public:
  WholeNumbers(const std::string& specification, std::string cure)
      : array_(specification, {}), cure_(std::move(cure)) {}

  const ArrayReader& array() const { return array_; }

  Index next(Index least, Index most) {
    constexpr Index at_once = 1 << 16;
    if (place_ == array_.items())
      throw InputError(fmt::format("{} has only {} values\nThe file is damaged.", array_.name(), place_));
    if (place_ % at_once == 0) {
      values_.resize(std::min(at_once, array_.items() - place_));
      array_.read(place_, std::ssize(values_), values_.data());
    }
    const double value = values_[place_ % at_once];
    if (value != std::floor(value) || value < static_cast<double>(least) || value > static_cast<double>(most))
      throw InputError(fmt::format("{} is {}, and must be a whole number from {} to {}\n{}",
                                   array_.item_name(place_), value, least, most, cure_));
    ++place_;
    return static_cast<Index>(value);
  }

 private:
  ArrayReader array_;
  std::string cure_;
  std::vector<double> values_;
  Index place_ = 0;
};

constexpr const char* damaged = "The file is damaged.";

/// `prefix` and an array's name give its specification.
void read_sparse(const std::string& name, const std::string& prefix, const std::string& layout,
                 const Shape& shape, const std::string& cure, const DocumentNotes& notes, Reading& reading) {
  if (layout != "csr" && layout != "csc" && layout != "coo")
    throw InputError(fmt::format("{} has the layout '{}'\nSave it after .tocsr().", name, excerpt(layout)));
  WholeNumbers counts(prefix + "data", cure);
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

/// A column of AnnData's obs or var, as text. What is missing is empty.
std::vector<std::string> frame_column(const Hdf5File& file, const std::string& frame, const std::string& name,
                                      Index rows) {
  const std::string column = frame + "/" + name;
  if (!file.has(column)) throw InputError(fmt::format("{} has no {}", file.name(), column));
  const auto texts_of = [&](const std::string& path, Index count) {
    const Labels labels =
        read_labels(file.name() + ":" + path, count, {.allows_gaps = true, .is_verbatim = true});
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

}  // namespace

void read_scipy(const std::string& path, Reading& reading) {
  std::string layout;
  try {
    layout = read_labels(path + ":format", 1).names[0];
  } catch (const InputError& error) {
    const std::string_view reason = error.what();
    throw InputError(
        fmt::format("{}\nGive a file from scipy.sparse.save_npz.", reason.substr(0, reason.find('\n'))));
  }
  WholeNumbers extents(path + ":shape", damaged);
  const Shape shape = {extents.next(0, Index{1} << 40), extents.next(0, Index{1} << 40)};
  read_sparse(path, path + ":", layout, shape, "Topic models take counts, not weights such as tf-idf.", {},
              reading);
}

void read_h5ad(const std::string& path, Reading& reading) {
  const FormatSettings& settings = reading.settings;
  const Hdf5File file = Hdf5File::open(path);
  if (file.has("/var") && !file.attributes("/var").contains("_index"))
    throw InputError(fmt::format(
        "{} has the layout of anndata before 0.7\nRead it with a newer anndata, and write it again.", path));
  std::string matrix = settings.layer.empty() || settings.layer == "X" ? "/X" : "/layers/" + settings.layer;
  if (settings.layer == "raw" && !file.has(matrix)) matrix = "/raw/X";
  if (!file.has(matrix))
    throw InputError(fmt::format("{} has no {}\nGive an AnnData file, and {} if its counts are in one.", path,
                                 matrix, key("layer")));
  const bool is_sparse = file.has(matrix + "/indptr");
  const Shape shape = is_sparse ? file.array_attribute(matrix, "shape") : file.dataset(matrix).shape();
  if (shape.size() != 2) throw InputError(fmt::format("{}:{} is not a matrix", path, matrix));

  const std::array<std::string, 2> frames = {"/obs", matrix == "/raw/X" ? "/raw/var" : "/var"};
  const auto column_of = [&](int axis, const std::string& name) {
    return frame_column(file, frames[axis],
                        name.empty() ? file.attribute<std::string>("_index", frames[axis]) : name,
                        shape[axis]);
  };
  const int documents = settings.transpose ? 1 : 0;
  reading.words = column_of(1 - documents, "");
  DocumentNotes notes;
  for (std::size_t note = 0; note < note_names.size(); ++note) {
    const std::string& name = settings.note_columns[note];
    if (name != "none" && (note == id_note || !name.empty()))
      notes.columns[note] = column_of(documents, name);
  }

  const std::string cure =
      fmt::format("These look normalised. Give the layer with the counts, as in {} counts or {} raw.",
                  key("layer"), key("layer"));
  if (is_sparse)
    return read_sparse(path, path + ":" + matrix + "/",
                       file.attribute<std::string>("encoding-type", matrix).substr(0, 3), shape, cure, notes,
                       reading);
  WholeNumbers counts(path + ":" + matrix, cure);
  Triples triples(path, shape[0], shape[1], counts.array().items(), reading);
  for (Index k = 0; k < counts.array().items(); ++k) {
    if (const Index count = counts.next(0, max_count); count > 0)
      triples.add(k / shape[1], k % shape[1], count);
  }
  triples.finish(notes);
}

}  // namespace infogeo

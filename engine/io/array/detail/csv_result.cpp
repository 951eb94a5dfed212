// A result as CSV: one table with a row for each item, and one more for each part that has no such rows.

#include <fmt/compile.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <optional>

#include "engine/io/array/detail/result_formats.hpp"
#include "engine/io/array/detail/stored_array.hpp"
#include "engine/io/byte_sink.hpp"
#include "engine/io/write_behind.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::arrays {
namespace {

/// A part's share of a table, with the values that wait for the rest of their row.
struct ColumnGroup {
  const ResultPart* part = nullptr;
  Index width = 0;
  std::vector<std::string> fields;  // of a text part, after an empty one
  std::vector<std::byte> waiting;
  Index used = 0;

  Index row_bytes() const { return width * value_bytes(*part); }
  bool has_row() const { return std::ssize(waiting) - used >= row_bytes(); }

  template <class T>
  T take() {
    T value{};
    std::memcpy(&value, &waiting[used], sizeof value);
    used += sizeof value;
    return value;
  }

  void print_value(fmt::memory_buffer& text) {
    const auto print = [&](auto value) { fmt::format_to(fmt::appender(text), FMT_COMPILE("{},"), value); };
    if (!part->texts.empty()) return print(std::string_view(fields[take<std::int32_t>() + 1]));
    if (part->element == Element::float32) return print(take<float>());
    if (part->element == Element::float64) return print(take<double>());
    print(part->element == Element::int32 ? take<std::int32_t>() : take<std::int64_t>());
  }
};

class CsvFile {
 public:
  /// `items` is null for a table whose rows are not items.
  CsvFile(const Sink& settings, const Inputs& inputs, Index rows, const ResultLayout* items)
      : output_(settings, inputs), sink_(output_), behind_(output_), rows_(rows), items_(items) {
    if (items != nullptr) add_heading(items->item_name);
    if (items != nullptr && !items->ids.empty()) add_heading("id");
  }

  const OutputFile& output() const { return output_; }

  /// Returns the group's place.
  std::size_t add_group(const ResultPart& part, const Shape& row_shape) {
    ColumnGroup group{&part, product(row_shape), {csv_field("")}};
    if (!part.columns.empty() && std::ssize(part.columns) != group.width) {
      throw Error(fmt::format("'{}' needs {} headings", part.name, group.width));
    }
    for (const std::string& heading :
         part.columns.empty() ? numbered_headings(part.name, row_shape) : part.columns)
      add_heading(heading);
    for (const std::string& text : part.texts) group.fields.push_back(csv_field(text));
    groups_.push_back(std::move(group));
    return groups_.size() - 1;
  }

  void end_line() {
    if (text_.size() > 0) text_[text_.size() - 1] = '\n';
  }

  void write(std::size_t place, std::span<const std::byte> bytes) {
    ColumnGroup& group = groups_[place];
    if (!group.part->texts.empty()) text_places(*group.part, bytes);
    group.waiting.erase(group.waiting.begin(), group.waiting.begin() + std::exchange(group.used, 0));
    group.waiting.insert(group.waiting.end(), bytes.begin(), bytes.end());
    print_rows();
  }

  void publish() {
    print_rows();
    send();
    sink_.finish();
  }

 private:
  void add_heading(const std::string& heading) {
    const bool plain =
        heading.find_first_of(",;\"\t\r\n") == std::string::npos && heading.find_first_of("=+-@# ") != 0;
    fmt::format_to(fmt::appender(text_), "{},", plain ? heading : csv_field(heading));
  }

  void print_rows() {
    for (; row_ < rows_ && std::ranges::all_of(groups_, &ColumnGroup::has_row); ++row_) {
      if (items_ != nullptr) fmt::format_to(fmt::appender(text_), FMT_COMPILE("{},"), row_);
      if (items_ != nullptr && !items_->ids.empty())
        fmt::format_to(fmt::appender(text_), "{},", csv_field(items_->ids[row_]));
      for (ColumnGroup& group : groups_) {
        for (Index column = 0; column < group.width; ++column) group.print_value(text_);
      }
      end_line();
      if (text_.size() >= 1U << 18U) send();
    }
  }

  void send() {
    sink_.write({text_.data(), text_.size()});
    behind_.note(static_cast<Index>(text_.size()));
    text_.clear();
  }

  OutputFile output_;
  ByteSink sink_;
  WriteBehind behind_;
  Index rows_;
  const ResultLayout* items_;
  std::vector<ColumnGroup> groups_;
  fmt::memory_buffer text_;
  Index row_ = 0;
};

class CsvResult final : public PartWriter {
 public:
  CsvResult(const Sink& settings, const Inputs& inputs, ResultLayout given) : PartWriter(std::move(given)) {
    Index bytes = 0;
    std::vector<std::string> names;
    for (const ResultPart& part : layout().parts) {
      const Shape shape = whole_shape(part);
      // A vector that is not a value for each item is one row, unless it has just one heading.
      const bool one_row = part.shape.empty() || (part.shape.size() == 1 && part.columns.size() != 1);
      const bool joins = !files_.empty() && part.per_item && layout().parts[0].per_item;
      if (!joins) {
        names.push_back(part.name);
        const Index rows = one_row ? 1 : shape[0];
        files_.emplace_back(files_.empty() ? settings : output_beside(settings, part.name), inputs,
                            part.per_item ? product(layout().batch_shape) : rows,
                            part.per_item ? &layout() : nullptr);
      }
      CsvFile& file = joins ? files_.front() : files_.back();
      const Shape row_shape = part.per_item || one_row ? part.shape : Shape(shape.begin() + 1, shape.end());
      places_.emplace_back(&file, file.add_group(part, row_shape));
      const bool real =
          part.texts.empty() && (part.element == Element::float32 || part.element == Element::float64);
      bytes += product(shape) * (real ? value_bytes(part) * 3 / 2 + 6 : 2);  // the usual number of digits
    }
    stale_ = stale_side_files(settings, inputs, names);
    for (CsvFile& file : files_) file.end_line();
    files_[0].output().require_space(settings.label.ends_with(".gz") ? bytes / 3 : bytes);
  }

 private:
  void write(std::size_t part, std::span<const std::byte> bytes) override {
    places_[part].first->write(places_[part].second, bytes);
  }
  void publish() override {
    for (const std::string& path : stale_) std::filesystem::remove(path);
    for (auto file = files_.size(); file-- > 0;) files_[file].publish();
  }

  std::deque<CsvFile> files_;
  std::vector<std::string> stale_;
  std::vector<std::pair<CsvFile*, std::size_t>> places_;  // of each part's group
};

}  // namespace

std::unique_ptr<ResultWriter> open_csv_result(const Sink& output, const Inputs& inputs, ResultLayout layout) {
  return std::make_unique<CsvResult>(output, inputs, std::move(layout));
}

}  // namespace infogeo::arrays

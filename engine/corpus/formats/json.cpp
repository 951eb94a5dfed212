// A JSON object for each document: one a line, spread over lines, or in an array.

#include <fmt/format.h>

#include "engine/corpus/formats/json_record.hpp"
#include "kernels/core/error.hpp"

namespace infogeo {
namespace {

/// Finds where objects end, by their braces. The threads check the rest.
class ObjectCutter {
 public:
  ObjectCutter(LineReader& lines, Reading& reading) : lines_(lines), reading_(reading) {}

  void run() {
    while (const auto line = lines_.next()) {
      take(*line);
      // A resumed run knows only whether the first object was in an array.
      if (depth_ == 0 && has_begun_ && first_in_array_ == in_array_) reading_.between_records(lines_);
    }
    if (!has_begun_ && !first_.empty()) begin();
    if (depth_ > 0) lines_.fail("the object that starts here is never closed", start_);
    if (in_array_) lines_.fail("the array is never closed\nThe file is cut short.");
    require_named_notes();
  }

 private:
  std::size_t end_of_string(std::string_view line, std::size_t opening) const {
    for (std::size_t quote = line.find('"', opening + 1); quote != std::string_view::npos;
         quote = line.find('"', quote + 1)) {
      if ((quote - line.find_last_not_of('\\', quote - 1)) % 2 == 1) return quote;
    }
    lines_.fail("a string is not closed in its line");
  }

  void take(std::string_view line) {
    std::size_t first = 0;
    for (std::size_t at = 0; at < line.size(); ++at) {
      const char mark = line[at];
      if (depth_ == 0 && mark != '{') {
        if (mark == (in_array_ ? ']' : '[')) {
          in_array_ = !in_array_;
        } else if (mark != ',' && static_cast<unsigned char>(mark) > ' ') {
          lines_.fail(fmt::format("expected a JSON object, found '{}'", excerpt(line.substr(at))));
        }
      } else if (mark == '"') {
        at = end_of_string(line, at);
      } else if (mark == '{' && depth_++ == 0) {
        first = at;
        start_ = lines_.line_number();
      } else if (mark == '}' && --depth_ == 0) {
        object_ += line.substr(first, at + 1 - first);
        if (!end_object()) return;
      }
    }
    if (depth_ > 0) object_.append(line.substr(first)) += '\n';
    if (std::ssize(object_) > LineReader::longest_line)
      lines_.fail("the object that starts here is not closed within 256 MiB", start_);
  }

  /// Returns false if it has moved to another line.
  bool end_object() {
    if (!first_in_array_) first_in_array_ = in_array_;
    if (has_begun_) {
      reading_.intake.add(object_, start_);
      object_.clear();
      return true;
    }
    first_bytes_ += object_.size();
    first_.push_back({std::exchange(object_, {}), start_});
    return (first_.size() < 100 && first_bytes_ < 1U << 20U) || begin();
  }

  bool begin() {
    has_begun_ = true;
    reading_.intake.begin(lines_.name(), json_parser(first_, lines_, reading_, seen_));
    const Index done = reading_.resume_from.line;
    for (const JsonRecord& record : first_) {
      if (record.line > done) reading_.intake.add(record.text, record.line);
    }
    if (done < lines_.line_number()) return true;
    if (done > lines_.line_number()) in_array_ = *first_in_array_;
    reading_.skip_what_is_read(lines_);
    return false;
  }

  void require_named_notes() const {
    for (std::size_t note = 0; has_begun_ && reading_.resume_from.line == 0 && note < note_names.size();
         ++note) {
      const std::string& name = reading_.settings.note_columns[note];
      if (name.empty() || name == "none") continue;
      reading_.intake.drain();
      if (!(*seen_)[note])
        throw InputError(fmt::format("{} has no column '{}'\nNo object has that key.", lines_.name(), name));
    }
  }

  LineReader& lines_;
  Reading& reading_;
  std::string object_;
  Index start_ = 0;
  Index depth_ = 0;
  bool in_array_ = false;
  std::optional<bool> first_in_array_;
  std::vector<JsonRecord> first_;  // which wait until the keys are chosen
  std::size_t first_bytes_ = 0;
  bool has_begun_ = false;
  std::shared_ptr<NotesSeen> seen_ = std::make_shared<NotesSeen>();
};

}  // namespace

void read_json(LineReader& lines, Reading& reading) { ObjectCutter(lines, reading).run(); }

}  // namespace infogeo

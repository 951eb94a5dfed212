// Formats with a line of id:count pairs for each document.

#include "engine/corpus/formats/formats.hpp"
#include "engine/io/errors.hpp"
#include "engine/io/text/numbers.hpp"

namespace infogeo {
namespace {

struct IdRange {
  Index first;
  Index terms;
  bool are_named;
  Index slack = 0;

  static IdRange of(const Reading& reading) {
    return {reading.options.first_id.value_or(0), reading.term_limit(), reading.named_terms > 0};
  }

  void add(std::string_view field, DocumentBuilder& document, bool count_is_optional = false) const {
    const std::size_t colon = field.find(':');
    const std::optional<Index> id = parse_number<Index>(field.substr(0, colon));
    if (!id || (colon == std::string_view::npos && !count_is_optional))
      throw input_error("expected id:count, found '{}'", excerpt(field));
    if (*id < first || *id >= first + terms + slack)
      throw input_error("word id {} is out of range: {} {} terms, with ids from {} to {}", *id,
                        are_named ? "the vocabulary has" : "a corpus has at most", terms, first + slack,
                        first + slack + terms - 1);
    document.add_id(static_cast<std::int32_t>(*id - first),
                    colon == std::string_view::npos ? 1 : parse_count(field.substr(colon + 1), field));
  }
};

/// An empty line could be an empty document or none, so it may stand only at the end.
void read_count_lines(LineReader& lines, Reading& reading, const char* empty_document, bool has_comments,
                      RecordParser parser) {
  reading.intake.begin(lines.name(), std::move(parser));
  reading.skip_what_is_read(lines);
  Index empty_line = 0;
  while (const auto line = lines.next()) {
    if (has_comments && trim(*line).starts_with('#')) continue;
    if (trim(*line).empty()) {
      if (empty_line == 0) empty_line = lines.line_number();
      continue;
    }
    if (empty_line > 0)
      lines.fail(fmt::format("the line is empty\nRemove it, or write {} if it stands for an empty document.",
                             empty_document),
                 empty_line);
    reading.intake.add(*line, lines.line_number());
    reading.between_records(lines);
  }
}

/// Each feature of a Vowpal Wabbit line, from its first bar on. A namespace's name follows its bar directly.
template <class Take>
void for_each_feature(std::string_view rest, const Take& take) {
  while (!rest.empty()) {
    std::string_view space = rest.substr(0, rest.find('|', 1));
    rest.remove_prefix(space.size());
    const std::string_view name = take_field(space);
    if (const std::size_t colon = name.find(':');
        colon != std::string_view::npos && parse_number<double>(name.substr(colon + 1)) != 1.0)
      throw input_error(
          "'{}' weighs a namespace, which counts cannot be\nIf it is a word, put a space after the bar.",
          excerpt(name));
    for (auto field = take_field(space); !field.empty(); field = take_field(space)) take(field);
  }
}

bool has_numbered_features(std::string_view head) {
  bool numbered = true;
  head = head.substr(0, head.rfind('\n'));
  while (!head.empty() && numbered) {
    std::string_view line = head.substr(0, head.find('\n'));
    head.remove_prefix(std::min(line.size() + 1, head.size()));
    line.remove_prefix(std::min(line.find('|'), line.size()));
    for (auto field = take_field(line); !field.empty(); field = take_field(line))
      numbered =
          numbered && (field[0] == '|' || parse_number<Index>(field.substr(0, field.find_first_of(":|"))));
  }
  return numbered;
}

}  // namespace

Index parse_count(std::string_view text, std::string_view field) {
  const std::optional<Index> count = parse_whole_number(text);
  if (!count || *count < 0 || *count > max_count)
    throw input_error(
        "the count in '{}' must be a whole number from 0 to {}\nTopic models take counts, not weights such "
        "as tf-idf.",
        excerpt(field), max_count);
  return *count;
}

void read_ldac(LineReader& lines, Reading& reading) {
  reading.kind = TermKind::id;
  read_count_lines(lines, reading, "0", false,
                   [ids = IdRange::of(reading)](std::string_view line, DocumentBuilder& document) {
                     const std::string_view first = take_field(line);
                     const std::optional<Index> declared = parse_number<Index>(first);
                     if (!declared)
                       throw input_error("expected 'N id:count ...' with N the number of pairs, found '{}'",
                                         excerpt(first));
                     Index pairs = 0;
                     for (auto field = take_field(line); !field.empty(); field = take_field(line), ++pairs)
                       ids.add(field, document);
                     if (*declared != pairs)
                       throw input_error("the line announces {} id:count pairs but has {}", *declared, pairs);
                     return true;
                   });
}

void read_svmlight(LineReader& lines, Reading& reading) {
  reading.kind = TermKind::id;
  IdRange ids = IdRange::of(reading);
  ids.slack = reading.options.first_id ? 0 : 1;
  for (const std::string_view line : lines.peek(10)) {  // as scikit-learn writes
    if (line == "# Column indices are zero-based") reading.declared_first_id = 0;
    if (line == "# Column indices are one-based") reading.declared_first_id = 1;
  }
  read_count_lines(
      lines, reading, "its label", true, [ids](std::string_view line, DocumentBuilder& document) {
        if (const std::size_t comment = line.find('#'); comment != std::string_view::npos) {
          document.note(title_note, trim(line.substr(comment + 1)));
          line = line.substr(0, comment);
        }
        std::string_view field = take_field(line);
        if (field.find(':') == std::string_view::npos) {  // a document of several labels may have none
          document.note(label_note, field);
          field = take_field(line);
        }
        for (; !field.empty(); field = take_field(line)) {
          if (!field.starts_with("qid:")) ids.add(field, document);
        }
        return true;
      });
}

void read_vowpal_wabbit(LineReader& lines, Reading& reading) {
  const bool numbered = has_numbered_features(lines.head());
  reading.kind = numbered ? TermKind::id : TermKind::token;
  read_count_lines(
      lines, reading, "|", false,
      [numbered, ids = IdRange::of(reading)](std::string_view line, DocumentBuilder& document) {
        const std::size_t bar = line.find('|');
        if (bar == std::string_view::npos)
          throw input_error("expected '| word:count ...', found '{}'", excerpt(line));
        // A label and its weights, and a tag that has a quote in front or touches the bar.
        std::string_view front = line.substr(0, bar);
        bool first = true;
        for (auto field = take_field(front); !field.empty(); field = take_field(front), first = false) {
          const bool is_tag = field[0] == '\'' || field.data() + field.size() == line.data() + bar;
          if (is_tag || first)
            document.note(is_tag ? id_note : label_note, field.substr(field[0] == '\'' ? 1 : 0));
        }
        for_each_feature(line.substr(bar), [&](std::string_view field) {
          if (numbered) return ids.add(field, document, true);
          const std::size_t colon = field.find(':');
          if (colon == 0) throw input_error("expected word:count, found '{}'", excerpt(field));
          document.add_token(field.substr(0, colon), colon == std::string_view::npos
                                                         ? 1
                                                         : parse_count(field.substr(colon + 1), field));
        });
        return true;
      });
}

}  // namespace infogeo

#include "drivers/commands/topics/seed_words.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <optional>
#include <unordered_map>

#include "engine/corpus/word_identity.hpp"
#include "engine/io/errors.hpp"
#include "engine/io/text/line_reader.hpp"
#include "engine/io/text/stemmer.hpp"
#include "engine/io/text/tokeniser.hpp"

namespace infogeo::drivers {
namespace {

/// The pieces between any of `marks`, trimmed, without the empty ones.
std::vector<std::string_view> pieces_between(std::string_view text, std::string_view marks) {
  std::vector<std::string_view> pieces;
  for (std::size_t start = 0; start < text.size();) {
    const std::size_t end = std::min(text.find_first_of(marks, start), text.size());
    if (const std::string_view piece = trim(text.substr(start, end - start)); !piece.empty())
      pieces.push_back(piece);
    start = end + 1;
  }
  return pieces;
}

/// What one list comes to.
struct SeedList {
  std::vector<std::int32_t> words;
  std::vector<std::string> missing;
};

/// Finds the words that a user has typed in a corpus's vocabulary.
class SeedFinder {
 public:
  explicit SeedFinder(const Corpus& corpus)
      : made_(corpus.attributes()),
        letter_case_(letter_case_of(made_)),
        tokeniser_(letter_case_),
        stemmer_(open_stemmer(made_.contains("stem") ? to_text(made_["stem"]) : "none", letter_case_)) {
    const std::vector<std::string> words = corpus.vocabulary();
    const std::vector<std::string> identities = word_identities(words, made_);
    for (std::int32_t id = 0; id < std::ssize(words); ++id) {
      as_shown_.emplace(words[id], id);
      folded_.emplace(normalise(identities[id], letter_case_), id);
    }
  }

  /// A word may hold any mark, so the text is cut further only where it is no word as it stands.
  // NOLINTNEXTLINE(misc-no-recursion): once for each kind of separator
  void add(std::string_view text, SeedList& list, std::size_t depth = 0) {
    constexpr std::array<std::string_view, 3> separators{"\n", ",;\t", " "};
    if (depth == separators.size()) return add_tokens(text, list);
    std::vector<std::string_view> pieces = pieces_between(text, separators[depth]);
    if (depth == 1 && std::ranges::any_of(pieces_between(text, " \t"), [&](std::string_view field) {
          return field.find_first_of(",;") != std::string_view::npos && find(field);
        }))
      pieces = pieces_between(text, " \t");
    for (const std::string_view piece : pieces) {
      // On a plain line, spaces always stand between words.
      const bool may_be_word = pieces.size() > 1 || piece.find(' ') == std::string_view::npos;
      if (const std::optional<std::int32_t> id = may_be_word ? find(piece) : std::nullopt) {
        list.words.push_back(*id);
      } else {
        add(piece, list, depth + 1);
      }
    }
  }

  /// One whole word, as the vocabulary shows it or else in any letter case.
  std::optional<std::int32_t> find(std::string_view word) const {
    if (const auto found = as_shown_.find(std::string(word)); found != as_shown_.end()) return found->second;
    return stemmer_ ? std::nullopt : find_folded(normalise(word, letter_case_));
  }

 private:
  std::optional<std::int32_t> find_folded(const std::string& term) const {
    const auto found = folded_.find(term);
    return found != folded_.end() ? std::optional(found->second) : std::nullopt;
  }

  /// What the import would make of it: a phrase, a word, or several.
  void add_tokens(std::string_view text, SeedList& list) {
    if (text.ends_with(':') || text.starts_with('#'))
      throw input_error("'{}' looks like a label or a comment\nList only the words.", excerpt(text));
    if (text.find('*') != std::string_view::npos)
      throw input_error("'{}' looks like a pattern\nList each word in full.", excerpt(text));
    std::vector<std::string> words;
    std::vector<std::string> terms;
    tokeniser_.split(text, [&](std::string_view word) {
      words.emplace_back(word);
      terms.emplace_back(stemmer_ ? stemmer_(word) : word);
    });
    if (const auto whole = find_folded(fmt::format("{}", fmt::join(terms, "_"))))
      return list.words.push_back(*whole);
    if (words.size() < 2) {
      list.missing.emplace_back(text);
      return;
    }
    for (std::size_t i = 0; i < words.size(); ++i) {
      if (const auto id = find_folded(terms[i])) {
        list.words.push_back(*id);
      } else {
        list.missing.push_back(words[i]);
      }
    }
  }

  Attributes made_;
  LetterCase letter_case_;
  Tokeniser tokeniser_;
  Stemmer stemmer_;
  std::unordered_map<std::string, std::int32_t> as_shown_;
  std::unordered_map<std::string, std::int32_t> folded_;
};

std::string quoted_words(const std::vector<std::string>& words) {
  constexpr std::size_t most = 20;
  std::vector<std::string> shown;
  for (std::size_t i = 0; i < std::min(words.size(), most); ++i) shown.push_back(excerpt(words[i]));
  return fmt::format("'{}'{}", fmt::join(shown, "', '"),
                     words.size() > most ? fmt::format(" and {} more", words.size() - most) : "");
}

}  // namespace

SeedWords read_seed_words(const Source& source, const Corpus& corpus, Index topics) {
  const auto* texts = source.memory<MemoryTexts>("a list of words for each topic");
  SeedFinder finder(corpus);
  SeedWords found;
  std::vector<std::string> gaps;
  const auto take = [&](std::string_view text, Index topic) {
    const std::string place = texts != nullptr ? fmt::format("{}[{}]", source, topic)
                                               : fmt::format("{}, line {}", source, topic + 1);
    if (pieces_between(text, " \t\n,;").empty()) return;
    if (topic >= topics)
      throw input_error(
          "{} has the seeds of topic {}, but the topics are 0 to {}\nRaise {}, or give fewer lists.", place,
          topic, topics - 1, key("topics"));
    SeedList list;
    try {
      const auto whole = texts != nullptr ? finder.find(text) : std::nullopt;
      whole ? list.words.push_back(*whole) : finder.add(text, list);
    } catch (const InputError& error) {
      throw input_error("{}: {}", place, error.what());
    }
    if (list.words.empty())
      throw input_error(
          "{}: the vocabulary of {} has none of its words: {}\nCheck their spelling. An import drops stop "
          "words and rare words.",
          place, corpus.name(), quoted_words(list.missing));
    for (const std::int32_t word : list.words)
      found.seeds.push_back({word, static_cast<std::int32_t>(topic)});
    if (!list.missing.empty()) gaps.push_back(fmt::format("{}: {}", place, quoted_words(list.missing)));
    found.missing.insert(found.missing.end(), list.missing.begin(), list.missing.end());
  };
  if (texts != nullptr) {
    for (Index topic = 0; topic < std::ssize(*texts); ++topic) take((*texts)[topic], topic);
  } else {
    LineReader lines(source.path());
    while (const auto line = lines.next()) take(*line, lines.line_number() - 1);
  }
  if (found.seeds.empty()) throw input_error("{} has no seed words", source);
  if (!gaps.empty())
    found.warning = fmt::format("the vocabulary of {} lacks these seed words, which are left out:\n{}",
                                corpus.name(), fmt::join(gaps, "\n"));
  return found;
}

}  // namespace infogeo::drivers

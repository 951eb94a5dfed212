#include <fmt/ranges.h>

#include <set>

#include "drivers/commands/corpus/import.hpp"
#include "engine/corpus/text/word_lists.hpp"
#include "engine/io/errors.hpp"
#include "engine/io/text/numbers.hpp"

namespace infogeo::drivers {

ImportVocabulary::ImportVocabulary(ImportSettings& settings, const Runtime& runtime)
    : settings_(settings), runtime_(runtime) {
  if (const auto* words = settings.vocabulary.memory<MemoryTexts>())
    listed_words_.assign(words->begin(), words->end());
  else if (!settings.vocabulary.empty())
    listed_words_ = read_vocabulary(settings.vocabulary.path(), settings.inputs.options.table.encoding);
  if (std::ssize(listed_words_) > max_terms)
    throw input_error("the vocabulary has {} words, and the limit is {}", listed_words_.size(), max_terms);
  if (!settings.like.empty()) adopt_like();
  const WordSettings& words = settings.words;
  rules_.tokens = words.tokens.value_or(TokenRule::words);
  if (!words.stem.empty()) rules_.stem = words.stem;
  rules_.phrases = words.phrases;
  const auto like_language = like_attributes_.find("language");
  language_ = like_language != like_attributes_.end() ? to_text(like_language->second)
                                                      : declared_language(settings.inputs);
  if (!language_.empty()) attributes_["language"] = language_;
  if (rules_.tokens == TokenRule::words &&
      (rules_.stem == "turkish" || language_ == "tr" || language_ == "az"))
    rules_.letter_case = LetterCase::turkish;
  if (words.phrases && rules_.tokens == TokenRule::spaces)
    throw input_error("{} does not go with {}, whose words may hold a _", key("phrases"),
                      key("tokens", "spaces"));

  // Stems and phrases depend on the stop words, so those are kept for --like.

  if (const auto stored = like_attributes_.find("stop_list"); stored != like_attributes_.end()) {
    const std::string list = to_text(stored->second);
    for (std::string_view rest = list; !rest.empty();) rules_.stop_words.emplace(take_field(rest));
  } else if (!settings.pruning.stop_words.empty() ||
             (rules_.shapes_terms() && rules_.tokens != TokenRule::spaces)) {
    use_stop_words(settings.pruning.stop_words);
  }
  if (rules_.shapes_terms())
    attributes_["stop_list"] =
        fmt::format("{}", fmt::join(std::set(rules_.stop_words.begin(), rules_.stop_words.end()), " "));
}

void ImportVocabulary::use_stop_words(const std::string& source) {
  for (std::string& word : read_stop_words(source.empty() ? usual_stop_words() : source,
                                           settings_.inputs.options.table.encoding, rules_.letter_case))
    rules_.stop_words.insert(std::move(word));
}

void ImportVocabulary::adopt_like() {
  refuse_pruning(settings_.pruning, "like");
  const Hdf5File like = Hdf5File::open(settings_.like);
  like_words_ = like.dataset("/vocabulary").read_strings();
  like_attributes_ = like.attributes(like.has("/corpus") ? "/corpus" : "/");  // a model remembers its corpus
  if (recorded_settings(settings_.words) != recorded_settings(WordSettings()))
    throw input_error("{} brings its own {}, {} and {}\nLeave them out.", key("like"), key("tokens"),
                      key("stem"), key("phrases"));
  SettingList list;
  list.include(settings_.words);
  list.adopt(like_attributes_);
}

void refuse_pruning(const PruningOptions& pruning, std::string_view because) {
  if (pruning.prunes())
    throw input_error("{} fixes the vocabulary, so it cannot be pruned as well", key(because));
}

Index ImportVocabulary::named_terms() const {
  if (words_are_the_files_) return 0;
  if (!listed_words_.empty()) return std::ssize(listed_words_);
  return like_attributes_.contains("renumbered") ? 0 : std::ssize(like_words_);
}

void ImportVocabulary::accept(Findings& findings, const std::string& input) {
  if (findings.kind != TermKind::text &&
      (rules_.shapes_terms() || (settings_.words.tokens && settings_.like.empty())))
    throw input_error("{} holds counts, and {}, {} and {} are for text", input, key("tokens"), key("stem"),
                      key("phrases"));
  if (findings.kind != TermKind::id && !listed_words_.empty()) {
    if (!like_words_.empty())
      throw input_error("for text, give {} or {}, not both", key("vocabulary"), key("like"));
    refuse_pruning(settings_.pruning, "vocabulary");
  }
  if (findings.declared_first_id && !settings_.inputs.options.first_id) {
    if (declared_first_id_.value_or(*findings.declared_first_id) != findings.declared_first_id)
      throw input_error("the ids of {} start otherwise than those before it\nImport it apart.", input);
    declared_first_id_ = findings.declared_first_id;
  }
  if (findings.words.empty() || !settings_.vocabulary.empty()) return;
  if (words_are_the_files_ && findings.words != listed_words_)
    throw input_error("{} has other terms than the inputs before it\nImport it apart, with {}.", input,
                      key("like"));
  listed_words_ = std::move(findings.words);
  words_are_the_files_ = true;
  attributes_["vocabulary"] = input;
}

std::vector<Term> ImportVocabulary::counted_terms(const RawCorpus& corpus, const ImportState& state,
                                                  const std::string& source) {
  std::vector<Term> terms;
  corpus.for_each_term([&](const Term& term) {
    const Index id = parse_number<Index>(term.word).value_or(0);
    terms.resize(std::max(std::ssize(terms), id + 1));
    terms[id] = term;
  });
  const bool unsure_of_first_id = state.format == Format::svmlight && !settings_.inputs.options.first_id;
  if (unsure_of_first_id) {
    const auto before = like_attributes_.find("first_id");
    const bool has_zero = !terms.empty() && !terms[0].word.empty();
    if (!declared_first_id_ && before != like_attributes_.end())
      declared_first_id_ = to_text(before->second) == "0" ? 0 : 1;
    // The words would then be named wrongly, each by its neighbour.
    if (!has_zero && !declared_first_id_ && std::ssize(terms) <= named_terms())
      throw input_error(
          "{} uses neither the id 0 nor the id {}, so its ids could count from 0 or from 1\nGive {}.", source,
          named_terms(), key("first-id"));
    shift_ = has_zero ? 0 : declared_first_id_.value_or(1);
    if (shift_ == 1 && !terms.empty()) terms.erase(terms.begin());
    attributes_["first_id"] = shift_;
    runtime_.note(
        fmt::format("the ids are taken to count from {}; {} says otherwise", shift_, key("first-id")));
  }

  if (listed_words_.empty() && like_attributes_.contains("renumbered") &&
      like_attributes_.contains("vocabulary"))
    throw input_error("{} was pruned, so its ids are no longer those of the counts\nGive {} too.",
                      settings_.like, key("vocabulary"));
  const std::vector<std::string>& names =
      listed_words_.empty() && named_terms() > 0 ? like_words_ : listed_words_;
  if (!names.empty() && terms.size() > names.size())
    throw input_error("{} has word ids from {} to {}, but the vocabulary has {} terms", source, shift_,
                      terms.size() - 1 + shift_, names.size());
  const Index used = std::max(std::ssize(terms), state.at.declared_terms);
  constexpr std::array headings = {"word",  "words",      "term", "terms", "token",
                                   "vocab", "vocabulary", "gene", "x",     "0"};
  if (used + 1 == std::ssize(listed_words_) && !words_are_the_files_ &&
      (state.format == Format::npz || state.format == Format::mm ||
       std::ranges::count(headings, normalise(names[0])) > 0))
    throw input_error(
        "{} has one word more than the counts, and starts with '{}'\nRemove that line if it is a header, and "
        "otherwise the last.",
        settings_.vocabulary, names[0]);
  // This is how another corpus's vocabulary shows.
  if (used < std::ssize(listed_words_))
    runtime_.note(fmt::format("the counts use only the first {} of the {} words of {}, in which id 0 is '{}'",
                              used, names.size(), settings_.vocabulary, names[0]));
  terms.resize(state.format == Format::uci ? used : std::max(used, std::ssize(names)));
  for (Index id = 0; id < std::ssize(terms); ++id) {
    terms[id].word = names.empty() ? std::to_string(id) : names[id];
    terms[id].id = id;
  }
  return terms;
}

VocabularyChoice ImportVocabulary::choose_among_ids(const RawCorpus& corpus, const ImportState& state,
                                                    const std::string& source) {
  const std::vector<Term> terms = counted_terms(corpus, state, source);
  std::vector<std::int32_t> ids(terms.size(), -1);
  VocabularyChoice choice;
  if (!like_words_.empty()) {
    choice = listed_vocabulary(like_words_, false);
    // A vocabulary may list a word twice; counts then keep the id that they came with.
    for (const Term& term : terms)
      ids[term.id] = term.id < std::ssize(like_words_) && like_words_[term.id] == term.word
                         ? static_cast<std::int32_t>(term.id)
                         : choice.lookup(term.word);
  } else {
    Pruner pruner(settings_.pruning, rules_.stop_words, state.at.documents);
    for (const Term& term : terms) pruner.offer(term);
    for (Term& term : pruner.finish(false, source)) {
      ids[term.id] = static_cast<std::int32_t>(choice.words.size());
      choice.words.push_back(std::move(term.word));
    }
  }
  attributes_["counted"] = true;
  if (std::ranges::any_of(terms, [&](const Term& term) { return ids[term.id] != term.id; }))
    attributes_["renumbered"] = true;
  choice.lookup = [ids = std::move(ids), shift = shift_](std::string_view word) {
    return ids.at(parse_number<Index>(word).value_or(0) - shift);
  };
  return choice;
}

VocabularyChoice ImportVocabulary::choose(const RawCorpus& corpus, const ImportState& state,
                                          const std::string& source, const std::filesystem::path& scratch) {
  const TermKind kind = state.at.kind;
  std::optional<VocabularyChoice> choice;
  if (kind == TermKind::id) {
    choice = choose_among_ids(corpus, state, source);
  } else if (!like_words_.empty() || !listed_words_.empty()) {
    choice = listed_vocabulary(like_words_.empty() ? listed_words_ : like_words_, prunes_as_text(kind));
  }
  if (!like_words_.empty()) {
    SettingList list;
    list.include(settings_.pruning);
    list.adopt(like_attributes_);
  }
  if (choice) return std::move(*choice);

  if (prunes_as_text(kind)) {
    if (settings_.pruning.stop_words.empty())
      use_stop_words(settings_.pruning.stop_words = usual_stop_words());
    const bool chooses_share = !settings_.pruning.max_share;
    settings_.pruning.use_text_defaults(state.at.documents);
    if (chooses_share &&
        common_words_are_a_theme(corpus, settings_.pruning, rules_.stop_words, state.at.documents)) {
      settings_.pruning.max_share = 1;
      runtime_.note(
          fmt::format("words that are in most documents are kept, since they make up a theme; {} drops them",
                      key("max-share")));
    }
  }
  Pruner pruner(settings_.pruning, rules_.stop_words, state.at.documents);
  if (rules_.phrases) {
    const double max_documents =
        settings_.pruning.max_share.value_or(1) * static_cast<double>(state.at.documents);
    for (const Term& term : terms_with_phrases(corpus, settings_.phrase_threshold,
                                               *settings_.pruning.min_documents, max_documents, scratch))
      pruner.offer(term);
  } else {
    corpus.for_each_term([&](const Term& term) { pruner.offer(term); });
  }
  std::vector<std::string> words;
  for (Term& term : pruner.finish(true, source)) words.push_back(std::move(term.word));
  return listed_vocabulary(std::move(words), false);
}

}  // namespace infogeo::drivers

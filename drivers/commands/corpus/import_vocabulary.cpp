#include "drivers/commands/corpus/import.hpp"
#include "engine/corpus/text/word_lists.hpp"
#include "engine/corpus/word_identity.hpp"
#include "engine/io/errors.hpp"
#include "engine/io/text/numbers.hpp"

namespace infogeo::drivers {
namespace {

/// Also takes the tokeniser's settings from there.
LikeFile adopt_like(ImportSettings& settings) {
  require_like_for_new_words(settings.like, settings.new_words);
  if (!settings.like.empty() && !settings.new_words) refuse_pruning(settings.pruning, "like");
  LikeFile like(settings.like);
  if (settings.like.empty()) return like;
  if (recorded_settings(settings.words) != recorded_settings(WordSettings()))
    throw input_error("{} brings its own {}, {} and {}\nLeave them out.", key("like"), key("tokens"),
                      key("stem"), key("phrases"));
  SettingList list;
  list.include(settings.words);
  list.adopt(like.attributes);
  return like;
}

}  // namespace

LikeFile::LikeFile(const Source& source) {
  if (source.empty()) return;
  const Hdf5File file = Hdf5File::open(source);
  words = file.dataset("/vocabulary").read_strings();
  attributes = file.attributes(file.has("/corpus") ? "/corpus" : "/");
}

void require_like_for_new_words(const Source& like, bool new_words) {
  if (new_words && like.empty())
    throw input_error("{} adds to another vocabulary\nName its corpus or model with {}.", key("new-words"),
                      key("like"));
}

ImportVocabulary::ImportVocabulary(ImportSettings& settings, bool spools_forms, const Runtime& runtime)
    : settings_(settings),
      runtime_(runtime),
      like_(adopt_like(settings)),
      language_(settings, like_.attributes, spools_forms, runtime),
      shows_words_(rules().keeps_forms) {
  if (const auto* words = settings.vocabulary.memory<MemoryTexts>())
    listed_words_.assign(words->begin(), words->end());
  else if (!settings.vocabulary.empty())
    listed_words_ = read_vocabulary(settings.vocabulary.path(), settings.inputs.options.table.encoding);
  if (std::ssize(listed_words_) > max_terms)
    throw input_error("the vocabulary has {} words, and the limit is {}", listed_words_.size(), max_terms);
}

void refuse_pruning(const PruningOptions& pruning, std::string_view because) {
  if (pruning.prunes())
    throw input_error("{} fixes the vocabulary, so it cannot be pruned as well", key(because));
}

Index ImportVocabulary::named_terms() const {
  if (words_are_the_files_) return 0;
  if (!listed_words_.empty()) return std::ssize(listed_words_);
  return like_.attributes.contains("renumbered") ? 0 : std::ssize(like_.words);
}

void ImportVocabulary::accept(Findings& findings, const std::string& input) {
  if (findings.kind != TermKind::text &&
      (rules().phrases || rules().stem != "none" || (settings_.words.tokens && settings_.like.empty())))
    throw input_error("{} holds counts, and {}, {} and {} are for text", input, key("tokens"), key("stem"),
                      key("phrases"));
  if (findings.kind != TermKind::text && settings_.snippets)
    throw input_error("{} holds counts, and {} needs text", input, key("snippets"));
  if (findings.kind == TermKind::token && rules().stems())
    throw input_error(
        "the words of {} are taken as they are, so Greek's letter case cannot be applied\nGive {} greek "
        "alone.",
        input, key("stop-words"));
  if (findings.kind != TermKind::id && !listed_words_.empty()) {
    if (!like_.words.empty())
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
    const auto before = like_.attributes.find("first_id");
    const bool has_zero = !terms.empty() && !terms[0].word.empty();
    if (!declared_first_id_ && before != like_.attributes.end())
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

  if (listed_words_.empty() && like_.attributes.contains("renumbered") &&
      like_.attributes.contains("vocabulary"))
    throw input_error("{} was pruned, so its ids are no longer those of the counts\nGive {} too.",
                      settings_.like, key("vocabulary"));
  const std::vector<std::string>& names =
      listed_words_.empty() && named_terms() > 0 ? like_.words : listed_words_;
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
  counted_ = counted_terms(corpus, state, source);
  std::vector<std::int32_t> ids(counted_.size(), -1);
  VocabularyChoice choice = listed_vocabulary(like_.words, false);
  Pruner pruner(settings_.pruning, language_.stop_terms(), state.at.documents);
  for (const Term& term : counted_) {
    // A vocabulary may list a word twice; counts then keep the id that they came with.
    const bool keeps_id = term.id < old_terms() && like_.words[term.id] == term.word;
    ids[term.id] = keeps_id ? static_cast<std::int32_t>(term.id) : choice.lookup(term.word);
    if (like_.words.empty() || (settings_.new_words && ids[term.id] < 0 && term.tokens > 0))
      pruner.offer(term);
  }
  if (like_.words.empty() || !pruner.is_empty()) {
    for (Term& term : pruner.finish(false, source)) {
      ids[term.id] = static_cast<std::int32_t>(choice.words.size());
      choice.words.push_back(std::move(term.word));
    }
  }
  shows_words_ = shows_words_ && !like_.words.empty();
  attributes_["counted"] = true;
  if (std::ranges::any_of(counted_, [&](const Term& term) { return ids[term.id] != term.id; }))
    attributes_["renumbered"] = true;
  choice.phrases.clear();
  choice.lookup = [ids = std::move(ids), shift = shift_](std::string_view word) {
    return ids.at(parse_number<Index>(word).value_or(0) - shift);
  };
  return choice;
}

/// With stems, the list may hold those or words, as an exported vocabulary does. The text shows which.
VocabularyChoice ImportVocabulary::choose_listed(const RawCorpus& corpus, TermKind kind) {
  VocabularyChoice choice = listed_vocabulary(listed_words_, prunes_as_text(kind));
  if (!rules().keeps_forms) return choice;
  Index for_words = 0;
  corpus.for_each_term([&](const Term& term) {
    if (term.word.ends_with(stop_word_mark)) return;
    const auto is_listed = [&](const std::string& word) { return choice.lookup(word) >= 0; };
    for_words += (std::ranges::any_of(term.forms, is_listed) ? 1 : 0) - (is_listed(term.word) ? 1 : 0);
  });
  shows_words_ = for_words > 0;
  if (!shows_words_) {
    choice.lookup = [plain = std::move(choice.lookup)](std::string_view term) { return plain(trim(term)); };
    return choice;
  }
  if (prunes_as_text(kind)) {
    for (std::string& word : listed_words_) word = normalise(word, rules().letter_case);
  }
  Attributes stemming = attributes();
  stemming.merge(recorded_settings(settings_.words));
  choice = listed_vocabulary(word_identities(listed_words_, stemming), false);
  choice.words = listed_words_;
  return choice;
}

void ImportVocabulary::use_text_defaults(const RawCorpus& corpus, Index documents) {
  PruningOptions& pruning = settings_.pruning;
  // The limits on counts suit a corpus's size, but that on length holds for any.
  if (const auto before = parse_number<Index>(attribute_text(like_.attributes, "min_length"));
      !pruning.min_length && before != 2)
    pruning.min_length = before;
  const bool chooses_share = !pruning.max_share;
  pruning.use_text_defaults(documents);
  if (chooses_share && common_words_are_a_theme(corpus, pruning, language_.stop_terms(), documents)) {
    pruning.max_share = 1;
    runtime_.note(
        fmt::format("words that are in most documents are kept, since they make up a theme; {} drops them",
                    key("max-share")));
  }
}

/// The terms that pruning leaves, but for those of the `old` vocabulary.
std::vector<Term> ImportVocabulary::pruned_terms(const RawCorpus& corpus, const ImportState& state,
                                                 const VocabularyChoice& old, const std::string& source,
                                                 const std::filesystem::path& scratch) {
  const PruningOptions& pruning = settings_.pruning;
  Pruner pruner(pruning, language_.stop_terms(), state.at.documents);
  const bool is_text = state.at.kind == TermKind::text;
  const auto offer = [&](const Term& term) {
    if (!old.words.empty() && (old.lookup(term.word) >= 0 || term.tokens == 0)) return;
    if (is_text && pruner.is_too_common(term) && pruner.admits_word(term))
      language_.drop_as_common(term.word);
    pruner.offer(term);
  };
  if (rules().phrases) {
    const double max_documents = pruning.max_share.value_or(1) * static_cast<double>(state.at.documents);
    std::ranges::for_each(
        terms_with_phrases(corpus, settings_.phrase_threshold, pruning.min_documents.value_or(0),
                           max_documents, scratch, language_.stop_terms(), old.phrases),
        offer);
  } else {
    corpus.for_each_term(offer);
  }
  if (!old.words.empty() && pruner.is_empty()) return {};
  std::vector<Term> terms = pruner.finish(true, source);
  if (rules().phrases && rules().keeps_forms) find_forms_of_phrases(corpus, terms);
  return terms;
}

VocabularyChoice ImportVocabulary::choose(const RawCorpus& corpus, const ImportState& state,
                                          const std::string& source, const std::filesystem::path& scratch) {
  const TermKind kind = state.at.kind;
  if (kind != TermKind::id && !listed_words_.empty()) return choose_listed(corpus, kind);
  language_.settle(corpus, kind, state.at.documents);
  VocabularyChoice choice;
  if (kind == TermKind::id) {
    choice = choose_among_ids(corpus, state, source);
  } else {
    std::vector<std::string> terms = word_identities(like_.words, like_.attributes);
    std::vector<std::string> words = like_.words;
    const bool respells = prunes_as_text(kind) && !like_.words.empty();
    choice = listed_vocabulary(terms, respells);
    if (like_.words.empty() || settings_.new_words) {
      if (prunes_as_text(kind)) use_text_defaults(corpus, state.at.documents);
      for (Term& term : pruned_terms(corpus, state, choice, source, scratch)) {
        words.emplace_back(term.shown());
        terms.push_back(std::move(term.word));
      }
      choice = listed_vocabulary(std::move(terms), respells);
    }
    choice.words = std::move(words);
  }
  if (std::ssize(choice.words) > max_terms)
    throw input_error("the vocabulary would have {} words, and the limit is {}", choice.words.size(),
                      max_terms);
  if (!like_.words.empty() && !settings_.new_words) {
    SettingList list;
    list.include(settings_.pruning);
    list.adopt(like_.attributes);
  }
  return choice;
}

Index ImportVocabulary::survey(const RawCorpus& corpus, const ImportState& state,
                               const VocabularyChoice& choice, ImportResult& result) const {
  result.language = language_.choice();
  PruningOptions usual;
  if (prunes_as_text(state.at.kind)) usual.use_text_defaults(state.at.documents);
  const Pruner pruner(usual, language_.stop_terms(), state.at.documents);
  // A word that the vocabulary has only within phrases is not left out.
  std::unordered_set<std::string> parts;
  for (const std::string& phrase : rules().phrases ? choice.phrases : std::vector<std::string>()) {
    for (std::string& part : split_at(phrase, '_')) parts.insert(std::move(part));
  }
  Index entries = 0;
  corpus.for_each_term([&](const Term& raw) {
    if (choice.lookup(raw.word) >= 0) {
      entries += raw.documents;
      return;
    }
    ++result.dropped_terms;
    const Term& term =
        counted_.empty() ? raw : counted_.at(parse_number<Index>(raw.word).value_or(0) - shift_);
    if (!parts.empty() && parts.contains(term.word)) return;
    result.dropped.offer(term);
    if (like_.words.empty() || settings_.new_words || !pruner.admits_word(term)) return;
    result.news.offer(term);
    result.addable_tokens += pruner.admits(term) ? term.tokens : 0;
  });
  return entries;
}

Attributes ImportVocabulary::attributes() const {
  Attributes attributes = language_.attributes();
  attributes.insert(attributes_.begin(), attributes_.end());
  if (shows_words_) attributes["vocabulary_shows"] = std::string("words");
  // Counts have no letter case of their own.
  if (attributes.contains("counted") && like_.words.empty()) attributes.erase("letter_case");
  return attributes;
}

}  // namespace infogeo::drivers

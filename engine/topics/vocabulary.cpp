#include "engine/topics/vocabulary.hpp"

#include <algorithm>
#include <map>
#include <ranges>

#include "engine/corpus/word_identity.hpp"
#include "engine/io/errors.hpp"
#include "engine/topics/detail/corpus_sample.hpp"
#include "engine/topics/detail/corpus_shard.hpp"

namespace infogeo::topics {
namespace {

/// With fewer of its tokens in the old words, a corpus is of another language or kind.
constexpr double least_known_share = 0.1;

std::string setting_of(const Vocabulary& vocabulary, const char* name, const char* usual) {
  const auto found = vocabulary.attributes.find(name);
  return found != vocabulary.attributes.end() ? to_text(found->second) : usual;
}

/// Counts, in a file or in memory, do not say how their words were cut.
bool comes_from_text(const Vocabulary& vocabulary) {
  return vocabulary.attributes.contains("format") && !vocabulary.attributes.contains("counted");
}

/// Whether its words are only the numbers of its own columns, or of those that 'corpus generate' made up.
bool is_numbered(const Vocabulary& vocabulary) {
  const Attributes& made = vocabulary.attributes;
  if (made.contains("zipf")) return true;
  const std::vector<std::string>& words = vocabulary.words;
  if (made.contains("renumbered") && !made.contains("vocabulary")) {
    return std::ranges::all_of(words, [](const std::string& word) {
      return word.find_first_not_of("0123456789") == std::string::npos;
    });
  }
  return std::ranges::all_of(std::views::iota(std::size_t{0}, words.size()),
                             [&](std::size_t id) { return words[id] == std::to_string(id); });
}

/// A corpus's words among a model's.
struct WordMatch {
  std::vector<std::int32_t> ids;  // of each of the corpus's words
  Vocabulary joint;               // the model's words, and then the new ones
  Index new_words = 0;
};

WordMatch match_words(const Vocabulary& model, const Vocabulary& corpus) {
  const bool stems_alike = are_stemmed_alike(model.attributes, corpus.attributes);
  const auto identities = [&](const Vocabulary& some) {
    return stems_alike ? word_identities(some.words, some.attributes) : some.words;
  };
  const std::vector<std::string> known = identities(model);
  const std::vector<std::string> wanted = identities(corpus);
  WordMatch match{.joint = {.words = model.words,
                            .attributes = corpus.attributes.empty() ? model.attributes : corpus.attributes}};
  // One vocabulary cannot show some stems as they are and others as words.
  const bool shows_stems =
      stems_alike && shows_stems_as_words(model.attributes) != shows_stems_as_words(corpus.attributes);
  if (shows_stems) {
    match.joint.words = known;
    match.joint.attributes.erase("vocabulary_shows");
  }
  // A word may be listed twice. Its copies then pair off in their order.
  std::multimap<std::string_view, std::int32_t> unpaired;
  for (std::int32_t id = 0; id < std::ssize(known); ++id) unpaired.emplace(known[id], id);
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    const auto found = unpaired.lower_bound(wanted[i]);
    if (found != unpaired.end() && found->first == wanted[i]) {
      match.ids.push_back(found->second);
      unpaired.erase(found);
    } else {
      match.ids.push_back(static_cast<std::int32_t>(match.joint.words.size()));
      match.joint.words.push_back(shows_stems ? wanted[i] : corpus.words[i]);
      ++match.new_words;
    }
  }
  return match;
}

/// Throws unless equal words of the two mean the same.
void require_comparable(const Vocabulary& model, const Vocabulary& corpus, bool has_new_words) {
  for (const Vocabulary* some : {&corpus, &model}) {
    if (is_numbered(*some))
      throw input_error(
          "{} does not have the vocabulary of {}, and the words of {} are only numbered, so they cannot be "
          "matched by their text\nImport the documents with {} {}.",
          corpus.owner, model.owner, some->owner, key("like"), model.owner);
  }
  const auto compare = [&](const char* attribute, const char* name, const char* usual) {
    const std::string before = setting_of(model, attribute, usual);
    const std::string now = setting_of(corpus, attribute, usual);
    if (before == now) return;
    throw input_error(
        "the words of {} cannot be matched with those of {}: {} was {} and is now {}\nImport the documents "
        "with {} {}.",
        corpus.owner, model.owner, key(name), before, now, key("like"), model.owner);
  };
  const bool are_texts = comes_from_text(model) && comes_from_text(corpus);
  if (are_texts) compare("tokeniser", "tokens", "words");
  if (are_texts && letter_case_of(model.attributes) != letter_case_of(corpus.attributes))
    throw input_error(
        "the words of {} cannot be matched with those of {}: their languages fold letter case "
        "differently\nImport the documents with {} {}.",
        corpus.owner, model.owner, key("like"), model.owner);
  if (!are_texts && !has_new_words) return;
  compare("stem", "stem", "none");
  compare("phrases", "phrases", "false");
}

/// The share of a corpus's tokens that have one of the first `terms` words, in a sample.
double share_of_first_words(const Corpus& corpus, Index terms) {
  double known = 0;
  double all = 0;
  for_each_document(CorpusSample::holding(corpus, Index{1} << 20),
                    [&](Index /*row*/, const Document& document) {
                      for (Index i = 0; i < document.size(); ++i) {
                        all += document.counts[i];
                        known += document.words[i] < terms ? document.counts[i] : 0;
                      }
                    });
  return all > 0 ? known / all : 1;
}

/// A corpus without its later words.
class FirstWords final : public Corpus {
 public:
  FirstWords(const Corpus& whole, Index terms) : whole_(whole), terms_(terms) {}

  const std::string& name() const override { return whole_.name(); }
  Index documents() const override { return whole_.documents(); }
  Index terms() const override { return terms_; }
  std::vector<std::string> vocabulary() const override {
    std::vector<std::string> words = whole_.vocabulary();
    words.resize(terms_);
    return words;
  }
  float count_unit() const override { return whole_.count_unit(); }
  Attributes attributes() const override { return whole_.attributes(); }
  Index entries_in(Index first, Index last) const override { return whole_.entries_in(first, last); }

  DocumentSet read(Index first, Index last) const override {
    const DocumentSet all = whole_.read(first, last);
    DocumentSet kept{.unit = all.unit};
    for (Index d = 0; d < all.size(); ++d) {
      for (Index i = all.offsets[d]; i < all.offsets[d + 1]; ++i) {
        if (all.words[i] < terms_) kept.add_entry(all.words[i], all.counts[i]);
      }
      kept.end_document();
    }
    return kept;
  }

 private:
  const Corpus& whole_;
  Index terms_;
};

}  // namespace

Vocabulary Vocabulary::of(const ModelFile& model) {
  const Hdf5File& file = model.file();
  return {file.name(), model.vocabulary(), file.has("/corpus") ? file.attributes("/corpus") : Attributes(),
          file.attributes().contains("from")};
}

Vocabulary Vocabulary::of(const Corpus& corpus, bool is_continued) {
  return {corpus.name(), corpus.vocabulary(), corpus.attributes(), is_continued};
}

void read_in_ids_of(const Vocabulary& model, CorpusFile& corpus, const Ranks& ranks) {
  ranks.on_each([&] {
    const Vocabulary own = Vocabulary::of(corpus);
    if (!model.is_continued || own.words == model.words) {
      require_vocabulary(own.words, own.owner, model.words, model.owner);
      return;
    }
    WordMatch match = match_words(model, own);
    require_comparable(model, own, match.new_words > 0);
    if (match.new_words > 0) {
      throw input_error(
          "{} does not have the vocabulary of {}, which lacks {} of its words, such as '{}'\nImport the "
          "documents with {} {}.",
          own.owner, model.owner, match.new_words, match.joint.words[model.words.size()], key("like"),
          model.owner);
    }
    corpus.renumber(std::move(match.ids), std::move(match.joint.words), std::move(match.joint.attributes));
  });
}

Index extend_vocabulary(const Vocabulary& model, CorpusFile& corpus, const Ranks& ranks) {
  const Index old_terms = std::ssize(model.words);
  ranks.on_each([&] {
    const Vocabulary own = Vocabulary::of(corpus);
    if (own.words == model.words) {
      if (own.attributes.empty()) corpus.renumber({}, model.words, model.attributes);
      return;
    }
    WordMatch match = match_words(model, own);
    require_comparable(model, own, match.new_words > 0);
    if (old_terms + match.new_words > max_terms)
      throw input_error("{} and {} have {} words together, and the limit is {}", model.owner, own.owner,
                        old_terms + match.new_words, max_terms);
    corpus.renumber(std::move(match.ids), std::move(match.joint.words), std::move(match.joint.attributes));
  });
  ranks.on_root([&] {
    const double share = corpus.terms() > old_terms ? share_of_first_words(corpus, old_terms) : 1;
    if (share >= least_known_share) return;
    throw input_error(
        "{} has hardly a word in common with {}: {:.1f}% of its tokens\nTrain a new model, without {}. If "
        "its "
        "words are named wrongly, import it with {} {}.",
        corpus.name(), model.owner, 100 * share, key("from"), key("like"), model.owner);
  });
  return corpus.terms() - old_terms;
}

void require_new_documents(const ModelFile& model, const CorpusFile& corpus, Runtime& runtime) {
  const FirstWords known(corpus, model.terms());
  CorpusShard(known, runtime, Resident::no, 0)
      .sketch()
      .require_unseen(CorpusSketch::read(model.file()), corpus.name(), model.file().name(), "new", true);
}

}  // namespace infogeo::topics

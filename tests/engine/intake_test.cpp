// The parts of an import: bzip2, wiki markup, the spool and bookmarks.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <random>
#include <unordered_map>

#include "engine/corpus/formats/formats.hpp"
#include "engine/corpus/shares.hpp"
#include "engine/corpus/text/wiki_markup.hpp"
#include "engine/corpus/vocabulary_choice.hpp"
#include "tests/fuzz/targets.hpp"
#include "tests/support/program.hpp"

namespace infogeo::test {
namespace {

class Intakes : public InScratchFolder {
 protected:
  static std::string content(const std::string& path, int threads) {
    std::string bytes;
    for (ByteSource source(path, threads); source.append_to(bytes);) {
    }
    return bytes;
  }
  /// Of one to seven of the `letters`, with a space after each.
  std::string random_words(int count, std::string_view letters = "abcdef") {
    std::string text;
    for (int word = 0; word < count; ++word) {
      for (auto left = 1 + random_() % 7; left > 0; --left) text += letters[random_() % letters.size()];
      text += ' ';
    }
    return text;
  }

  std::minstd_rand random_{7};
};

TEST_F(Intakes, Bzip2BlocksAndStreamsComeInOrderOnAnyThreads) {
  const std::string text = random_words(100'000);
  write_file("a", text);
  ASSERT_EQ(run("bzip2 -1 -k a && cat a.bz2 a.bz2 >twice.bz2").status, 0);
  for (const int threads : {1, 3}) EXPECT_TRUE(content("twice.bz2", threads) == text + text);
  std::string bytes = read_file("a.bz2");
  bytes[bytes.size() / 2] ^= 4;
  write_file("bad.bz2", bytes);
  EXPECT_THAT(input_error([] { content("bad.bz2", 2); }), testing::HasSubstr("damaged"));
}

TEST_F(Intakes, ABzip2BlockMaySpellABlockMark) {
  // A block's map of the bytes that it uses is 16 bits for each 16 of them: these give 0x3141, 0x5926,
  // 0x5359.
  std::string text;
  for (int k = 0; k < 300'000; ++k) text += "BCGIOQSTWZ]^acfgiklo"[(k % 2 * 10) + random_() % 10];
  write_file("a", text);
  ASSERT_EQ(run("bzip2 -1 a").status, 0);
  for (const int threads : {1, 2}) EXPECT_TRUE(content("a.bz2", threads) == text);
}

TEST_F(Intakes, BookmarksLeadToTheSameLineInEveryCompression) {
  std::string text;
  for (int line = 1; line <= 30'000; ++line) text += fmt::format("{} {}\n", line, random_words(4));
  write_file("a", text);
  ASSERT_EQ(run("bzip2 -1 -k a && gzip -k a && iconv -t utf-16 a >wide").status, 0);
  for (const char* path : {"a", "a.bz2", "a.gz", "wide"}) {
    Bookmark bookmark;
    for (const Index stop : {3, 15'000, 29'000, 30'000}) {
      LineReader lines(path, "utf-8", 2);
      lines.skip_to(bookmark);
      while (lines.line_number() < stop)
        ASSERT_EQ(std::stol(std::string(lines.next().value())), bookmark.line += 1) << path;
      bookmark = lines.bookmark();
      EXPECT_EQ(lines.next().has_value(), stop < 30'000);
    }
    EXPECT_EQ(bookmark.point.byte > 0, path == std::string("a") || path == std::string("a.bz2")) << path;
  }
}

TEST_F(Intakes, ManySegmentsAndThreadsCountAsAPlainLoopDoes) {
  const WordRules rules;
  Spool spool("spool", Spool::Use::nameless);
  Intake intake(spool, rules, 2, [] {}, 1000);
  intake.begin("text", parse_plain_text);
  std::vector<std::map<std::string, Index>> expected(600);
  std::map<std::string, Index> documents;
  for (auto& bag : expected) {
    const std::string text =
        random_words(50, "abC") + "a_very_longword longword1 longword2" + std::string(9000, ' ');
    intake.add(text, 1);
    Tokeniser().split(text, [&](std::string_view word) {
      documents[std::string(word)] += bag[std::string(word)]++ == 0 ? 1 : 0;
    });
  }
  intake.end_segment();
  EXPECT_GE(spool.frames().back().segment, 2);

  const RawCorpus raw(spool, false, 3);
  std::vector<std::string> words;
  raw.for_each_term([&](const Term& term) {
    EXPECT_EQ(term.documents, documents[term.word]);
    words.push_back(term.word);
  });
  ASSERT_EQ(words.size(), documents.size());
  std::vector<std::map<std::string, Index>> found;
  const auto take = [&](const DocumentSet& some) {
    for (Index d = 0; d < some.size(); ++d) {
      found.emplace_back();
      for (Index k = 0; k < some[d].size(); ++k) found.back()[words[some[d].words[k]]] = some[d].counts[k];
    }
  };
  raw.replay([&](std::string_view word) { return std::ranges::lower_bound(words, word) - words.begin(); }, {},
             take, nullptr);
  EXPECT_TRUE(found == expected);
}

TEST_F(Intakes, PhrasesAreThoseOfAPlainLoop) {
  constexpr double threshold = 0.3;
  constexpr Index min_documents = 6;
  const WordRules rules{.phrases = true};
  Spool spool("spool", Spool::Use::nameless);
  Intake intake(spool, rules, 2, [] {}, 1000);
  intake.begin("text", parse_plain_text);
  // Enough words for several buckets of pairs. "." and the stop word part their neighbours.
  std::vector<std::vector<std::string>> texts(600);
  for (auto& text : texts) {
    for (auto word = random_(); text.size() < 1000;
         text.push_back(word == 0 ? "." : fmt::format("w{}", word)))
      word = word % 5 == 1 && random_() % 2 == 0 ? word + 5 : random_() % (1 + random_() % 8000);
    intake.add(fmt::format("{}", fmt::join(text, " ")), 1);
  }
  intake.end_segment();

  using Counts =
      std::unordered_map<std::string, std::array<Index, 3>>;  // tokens, documents, the last of them
  const auto count = [](std::array<Index, 3>& so_far, Index row) {
    so_far = {so_far[0] + 1, so_far[1] + (so_far[2] == row + 1 ? 0 : 1), row + 1};
  };
  const auto pair_at = [](const std::vector<std::string>& text, std::size_t k) {
    const auto parts = [&](std::size_t at) {
      return at >= text.size() || text[at] == "." || text[at] == "w3";
    };
    return parts(k) || parts(k + 1) ? "" : text[k] + '_' + text[k + 1];
  };
  Counts raw;
  double tokens = 0;
  for (Index row = 0; row < std::ssize(texts); ++row) {
    for (std::size_t k = 0; k < texts[row].size(); ++k) {
      tokens += texts[row][k] == "." ? 0 : 1;
      for (const std::string& term : {texts[row][k], pair_at(texts[row], k)}) count(raw[term], row);
    }
  }
  Counts expected;
  for (Index row = 0; row < std::ssize(texts); ++row) {
    const std::vector<std::string>& text = texts[row];
    for (std::size_t k = 0; k < text.size(); ++k) {
      const std::string pair = pair_at(text, k);
      const auto share = [&](const std::string& term) { return static_cast<double>(raw[term][0]) / tokens; };
      const bool joins =
          !pair.empty() && raw[pair][1] >= min_documents &&
          std::log(share(pair) / share(text[k]) / share(text[k + 1])) >= -threshold * std::log(share(pair));
      if (text[k] != "." && text[k] != "w3" && raw[text[k]][1] >= min_documents)
        count(expected[joins ? pair : text[k]], row);
      k += joins ? 1 : 0;
    }
  }

  Index phrases = 0;
  std::size_t used = 0;
  for (const Term& term :
       terms_with_phrases(RawCorpus(spool, true, 3), threshold, min_documents, HUGE_VAL, "pairs", {"w3"})) {
    if (term.tokens == 0) continue;
    ASSERT_TRUE(expected.contains(term.word)) << term.word;
    EXPECT_THAT(expected[term.word], testing::ElementsAre(term.tokens, term.documents, testing::_))
        << term.word;
    phrases += std::ranges::count(term.word, '_');
    ++used;
  }
  EXPECT_EQ(used, expected.size());
  EXPECT_GT(phrases, 500);
}

TEST_F(Intakes, PhrasesAreFoundInASpoolOfVersion1) {
  Spool spool("spool", Spool::Use::nameless);
  std::string bytes;
  pack_text(bytes, "");
  pack_text(bytes, infogeo::bytes_of(
                       std::vector<Entry>{{0, -1}, {1, 2}, {0, -1}, {1, -1}}));  // "new york. New. York"
  spool.append({Spool::Kind::documents, 0, 0}, std::exchange(bytes, {}));
  for (const auto& [word, id] : {std::pair{"new", 0}, {"new_york", 2}, {"york", 1}}) {
    pack_text(bytes, word);
    pack(bytes, id);
    pack(bytes, std::array<Index, 2>{1, id == 2 ? 1 : 2});
  }
  spool.append({Spool::Kind::terms, 0, 0}, bytes);

  const RawCorpus raw(spool, true, 1);
  std::vector<std::string> words;
  raw.for_each_term([&](const Term& term) { words.push_back(term.word); });
  EXPECT_THAT(words, testing::ElementsAre("new", "york"));
  const VocabularyChoice choice = listed_vocabulary({"new", "york", "new_york"}, false);
  DocumentSet found;
  raw.replay(choice.lookup, choice.phrases, [&](const DocumentSet& some) { found = some; }, nullptr);
  EXPECT_THAT(found.words, testing::ElementsAre(0, 1, 2));
  EXPECT_THAT(found.counts, testing::ElementsAre(1, 1, 1));
}

TEST_F(Intakes, WavesAreEvenAndCutOnlyDumps) {
  write_file("dump", "<mediawiki>\n" + std::string(5988, '\n'));
  write_file("text", std::string(1000, 'a'));
  const auto ends = [](const std::vector<std::string>& inputs, Index input, Index byte, int ranks) {
    std::vector<std::pair<Index, Index>> places;
    for (const Cut& cut : plan_wave({.paths = inputs}, input, {1, byte, {byte, 8 * byte}}, ranks, 2000))
      places.emplace_back(cut.input, cut.point.value_or(SeekPoint()).byte);
    return places;
  };
  using Places = std::vector<std::pair<Index, Index>>;
  EXPECT_EQ(ends({"dump"}, 0, 0, 2), (Places{{0, 1500}, {0, 3000}}));
  EXPECT_EQ(ends({"dump"}, 0, 3000, 2), (Places{{0, 4500}, {1, 0}}));
  EXPECT_EQ(ends({"dump", "dump"}, 0, 5000, 4), (Places{{1, 750}, {1, 2500}, {1, 4250}, {2, 0}}));
  EXPECT_EQ(ends({"text", "text", "text", "text"}, 0, 0, 2), (Places{{2, 0}, {4, 0}}));
  EXPECT_EQ(ends({"text", "text"}, 0, 0, 5), (Places{{1, 0}, {2, 0}}));
}

TEST_F(Intakes, ASpoolGoesBackToItsLastCheckpointAndShowsDamage) {
  {
    Spool spool("s", Spool::Use::fresh);
    spool.append({Spool::Kind::documents, 0, 0}, "kept");
    spool.save_checkpoint("state");
    spool.append({Spool::Kind::documents, 1, 0}, "later");
  }
  std::string bytes = read_file("s");
  write_file("s", bytes.substr(0, bytes.size() - 2));
  EXPECT_EQ(Spool("s", Spool::Use::resumed).checkpoint(), "state");
  EXPECT_EQ(Spool("s", Spool::Use::resumed).frames().size(), 2);
  bytes[bytes.find("kept")] = 'w';
  write_file("s", bytes);
  EXPECT_THAT(input_error([] { const Spool spool("s", Spool::Use::resumed); }),
              testing::HasSubstr("damaged"));
  write_file("s", "a user's file");
  EXPECT_THAT(input_error([] { const Spool spool("s", Spool::Use::fresh); }),
              testing::HasSubstr("in the way"));
  EXPECT_EQ(read_file("s"), "a user's file");
}

TEST_F(Intakes, WikiMarkupLeavesItsProse) {
  const auto words = [](const std::string& markup) {
    std::string all;
    Tokeniser().split(strip_wiki_markup(markup, {}),
                      [&](std::string_view word) { all.append(all.empty() ? "" : " ").append(word); });
    return all;
  };
  for (const auto& [markup, prose] : std::vector<std::pair<std::string, std::string>>{
           {"'''A'''pple [[dog]]s [[Paris (city)|the town]]", "apple dogs the town"},
           {"a{{x|y={{z}} [[l|m]]\n|}}b {{never closed", "a b never closed"},
           {"a<ref name=x>y {{z}}</REF>b<ref name=x/>c<br>d<math>x}}</math>", "a b c d"},
           {"a <!-- b --> c <nowiki>{{d}}</nowiki> <ref>open", "a c d open"},
           {"a\n{| class=x\n|-\n| cell\n{|\n|inner\n|}\n|}\nb\n{{start}}\n| row\nc", "a b c"},
           {"[[File:x.png|thumb|200px|A [[red|blue]] bird]] [[image:y.png|left]] [[Category:Birds]] "
            "[[de:Vogel]]",
            "a blue bird"},
           {"[http://x.org/y the site] see https://z.org/a_b now", "the site see now"},
           {"caf&eacute;&nbsp;&#x41;&#66; R&D __NOTOC__ if x <y and z> w", "café ab r d if x y and z w"}})
    EXPECT_EQ(words(markup), prose) << markup;
  for (const char* opening : {"[[a|", "{{", "<ref>", "<a ", "&"}) {  // quadratic work would not end
    std::string markup;
    for (int k = 0; k < 300'000; ++k) markup += opening;
    EXPECT_LE(strip_wiki_markup(markup, {}).size(), markup.size());
  }
}

TEST_F(Intakes, DamagedInputIsRefusedOrAddsUp) {
  for (const auto& [target, examples] : fuzz::examples()) {
    Index refused = 0;
    for (const std::string& example : examples) {
      ASSERT_TRUE(fuzz::run_target(target, example)) << example;
      for (int trial = 0; trial < 200; ++trial) {
        std::string input = example;
        const std::size_t at = random_() % input.size();
        const std::string other = example.substr(random_() % example.size(), random_() % 6);
        input.replace(at, random_() % 4,
                      trial % 3 == 0 ? std::string(1, static_cast<char>(random_())) : other);
        refused += fuzz::run_target(target, input) ? 0 : 1;
      }
    }
    EXPECT_GT(refused, 20) << target;
  }
}

}  // namespace
}  // namespace infogeo::test

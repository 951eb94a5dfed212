#include "tests/fuzz/targets.hpp"

#include <bzlib.h>
#include <sys/mman.h>

#include "engine/corpus/formats/formats.hpp"
#include "engine/corpus/raw_corpus.hpp"
#include "engine/corpus/text/wiki_markup.hpp"
#include "engine/io/bunzip.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::fuzz {
namespace {

void require(bool holds, const char* property) {
  if (!holds) throw std::logic_error(property);
}

void import_bytes(const std::vector<std::string>& formats, std::string_view input) {
  const std::string& format = formats[static_cast<unsigned char>(input[0]) % formats.size()];
  const auto flag = [&](unsigned bit) { return (static_cast<unsigned char>(input[1]) >> bit & 1U) != 0; };
  const Descriptor file(memfd_create("input", 0));
  require(write(file.get(), input.data() + 2, input.size() - 2) == std::ssize(input) - 2,
          "the input is written");
  const std::filesystem::path scratch =
      std::filesystem::temp_directory_path() / ("infogeo-fuzz-" + std::to_string(getpid()));

  const bool is_text = format == "lines" || format == "csv" || format == "wiki";
  const WordRules rules{.letter_case = flag(2) && flag(3) ? LetterCase::greek : LetterCase::usual,
                        .phrases = flag(0) && is_text,
                        .keeps_forms = flag(2) && flag(3),
                        .snippets = flag(0)};
  const FormatOptions settings{.table = {.no_header = flag(1) ? "true" : "false"},
                               .keep_column = flag(6) ? "id" : "",
                               .no_quotes = flag(2),
                               .heading = flag(3) ? "^=" : "",
                               .transpose = flag(1)};
  Spool spool(scratch, Spool::Use::nameless);
  Intake intake(spool, rules, 1, [] {});
  Reading reading{{}, settings, intake, scratch, 12};
  LineReader lines("/proc/self/fd/" + std::to_string(file.get()));
  reader_of(format.empty() ? guess_format(lines) : choice_named<Format>(format).value())
      .read_lines(lines, reading);
  intake.end_segment();

  const RawCorpus raw(spool, rules.phrases, 1);
  Index tokens = 0;
  raw.for_each_term([&](const Term& term) {
    require(is_utf8(term.word) && term.tokens >= term.documents, "terms are text, and counted");
    tokens += term.tokens;
  });
  Index documents = 0;
  const Index dropped = raw.replay([](std::string_view /*word*/) { return -1; }, {},
                                   [&](const DocumentSet& some) { documents += some.size(); }, nullptr);
  require(dropped == tokens && documents == intake.documents(), "the documents hold the terms' tokens");
}

std::string packed(std::string text) {
  auto size = static_cast<unsigned>(2 * text.size() + 600);
  std::string bytes(size, '\0');
  BZ2_bzBuffToBuffCompress(bytes.data(), &size, text.data(), text.size(), 1, 0, 0);
  return bytes.substr(0, size);
}

std::string unpacked(std::string_view bytes) {
  const auto read = [&](std::string& more) {
    const std::string_view some = bytes.substr(0, 7);
    bytes.remove_prefix(some.size());
    more += some;
    return !some.empty();
  };
  std::string text;
  for (Bunzip bunzip("input", read, 1); text.size() < 1U << 20U && bunzip.append_to(text);) {
  }
  return text;
}

}  // namespace

const std::map<std::string, std::vector<std::string>>& examples() {
  static const std::map<std::string, std::vector<std::string>> all = {
      {"counts",
       {"002 0:1 3:2.0\n0\n", "10+1 qid:3 1:2 12:1 # title\n-1 2:1\n",
        "201 2 'tag|ns cat:2 dog | bird\n| cat\n", "20| 0:1 5\n", "303\n12\n2\n3 1 4\n1 12 1\n",
        "40%%MatrixMarket matrix coordinate pattern symmetric\n% note\n12 12 2\n2 1\n3 3\n", "502\na b a\n\n",
        "60name label some Caf\xC3\xA9\n", "701 1:2\n1 3:1\n"}},
      {"tables",
       {"01Title;;\r\n\r\nID;\"Text\";label\r\n1;\"a \"\"b\"\"\nc d\";x\r\n2;new york;y\r\n",
        "02a\tb c d\n1\te f g\n",
        "10[{\"id\":1,\"text\":\"a \\\" b\",\"m\":{\"k\":[1]}},\n{\"text\":[\"c\",\"d\"]}]\n",
        "28= One =\n\xE4\xB8\xAD\xE6\x96\x87 text\n= Two =\n", "30{\"text\":\"a b\"}\n",
        "30id,text\n1,a b\n"}},
      {"wiki",
       {"00<mediawiki><namespaces><namespace "
        "key=\"6\">Bild</namespace></namespaces>\n<page><title>A</title><ns>0</ns><id>1</id><revision><text>"
        "'''a''' [[b|c]]s {{d|[[e]]}} &lt;ref&gt;f&lt;/ref&gt;</text></revision></page>\n</mediawiki>\n",
        "10{|\n|a\n|}\n! row\n[[File:x|thumb|a [[b]] c]] [http://x y] &eacute; &#x41; <!-- c --> "
        "<nowiki>{{</nowiki> __TOC__ [[de:x]]"}},
      {"bzip2",
       {"00" + packed("some text, some text") + packed("") + packed(std::string(300, 'a')),
        "10BCGIOQSTWZ]^acfgiklo"}}};
  return all;
}

bool run_target(const std::string& target, std::string_view input) {
  if (input.size() < 2) return false;
  const std::string_view content = input.substr(2);
  const bool is_odd = (input[0] & 1) != 0;
  if (target == "bzip2" && is_odd) {
    require(unpacked(packed(std::string(content))) == content, "what libbz2 packs comes back");
    return true;
  }
  try {
    if (target == "counts") import_bytes({"ldac", "svmlight", "vw", "uci", "mm", "low", "mallet", ""}, input);
    if (target == "tables") import_bytes({"csv", "jsonl", "lines", ""}, input);
    if (target == "wiki" && !is_odd) import_bytes({"wiki"}, input);
    if (target == "wiki" && is_odd && is_utf8(content))
      require(is_utf8(strip_wiki_markup(content, {})), "stripped markup is text");
    if (target == "bzip2") unpacked(content);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace infogeo::fuzz

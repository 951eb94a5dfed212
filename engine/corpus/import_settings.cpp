#include "engine/corpus/import.hpp"
#include "engine/corpus/import_identity.hpp"
#include "engine/corpus/import_state.hpp"
#include "engine/io/text/stemmer.hpp"

namespace infogeo {

void WordSettings::declare(SettingList& list) {
  list.choice("tokens", tokens, {"words", "a-z", "spaces"},
              "Words of any script, runs of those letters, or whatever stands between spaces, as it is")
      .by_default("words")
      .stored_as("tokeniser");
  list.choice("stem", stem, stemmer_languages(),
              "Cut words to their stems, by Snowball's rules for this language")
      .by_default("none");
  list.flag("phrases", phrases, "Join pairs of words that belong together, as in new_york");
}

void ImportSettings::declare(SettingList& list) {
  list.arguments("inputs", inputs,
                 "Folders or files, plain or compressed (gz, bz2, xz, zst); - is standard input");
  list.output(output, "The corpus to write").required();
  std::vector<std::string> formats = {"auto"};
  for (const Format& known : all_formats()) formats.push_back(known.name);
  list.choice("format", format, formats, "auto goes by name and content").stored_as("input_format");
  list.include(reading);
  list.include(words);
  list.real("phrase-threshold", phrase_threshold, {0, 1},
            "A phrase's least normalised pointwise mutual information");
  list.text("vocabulary", vocabulary, "FILE",
            "A word a line: the names of the ids, or for text the words to keep")
      .by_default("INPUT.vocab, if counts have one");
  list.text("like", like, "FILE", "Take the vocabulary and tokeniser of this corpus or model")
      .by_default("none");
  pruning.declare(list, true);
  list.flag("resume", resume, "Continue from the checkpoint OUTPUT.partial, or start afresh if there is none")
      .operational();
  list.flag("accept-changes", accepts_changes,
            "Resume although the inputs have changed, as after mending a bad line")
      .operational();
  list.resumes_from([this] {
    const std::string path = output.label + ".partial";
    const std::optional<std::string> state =
        resume ? Spool(path, Spool::Use::inspected).checkpoint() : std::nullopt;
    return std::pair(path, state ? settings_in_key(ImportState::unpacked(*state).key) : Attributes());
  });
  list.duration("time-limit", time_limit, "Checkpoint and exit 75 before this much time has passed")
      .by_default("none")
      .operational();
  list.duration("checkpoint-every", checkpoint_every, "Time between checkpoints")
      .by_default("10m")
      .operational();
}

}  // namespace infogeo

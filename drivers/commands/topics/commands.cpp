#include "drivers/commands/topics/commands.hpp"

#include <cmath>

#include "drivers/commands/topics/effects.hpp"
#include "engine/io/array/result_writer.hpp"
#include "engine/io/errors.hpp"
#include "engine/runtime/run_loop.hpp"
#include "engine/runtime/shared_input.hpp"
#include "engine/topics/vocabulary.hpp"

namespace infogeo::drivers {

std::vector<Command> topic_commands() {
  return {lda_train_command(), hdp_train_command(), topics_show_command(), topics_infer_command(),
          topics_eval_command()};
}

std::vector<Command> topic_reading_commands() {
  return {topics_sweep_command(), topics_compare_command(), topics_report_command(),
          topics_effects_command()};
}

topics::ModelFile open_topic_model(const Source& source, const Runtime& runtime) {
  require_same_on_all_ranks(runtime.ranks(), source);
  topics::ModelFile model(source);
  warn_if_unfinished(model.file(), runtime);
  return model;
}

CorpusFile open_corpus_for(const topics::ModelFile& model, const Source& source, const Runtime& runtime) {
  require_same_on_all_ranks(runtime.ranks(), source);
  CorpusFile corpus(source);
  topics::read_in_ids_of(topics::Vocabulary::of(model), corpus, runtime.ranks());
  return corpus;
}

void claim_topic_table(const Sink& output, const std::vector<Source>& inputs,
                       std::optional<OutputFile>& file) {
  if (output.empty()) return;
  if (!names_csv(output.label))
    throw input_error("the name given to {} must end in .csv or .csv.gz", key("output"));
  file.emplace(output, inputs);
}

std::string decimals_or_dash(double value, int decimals) {
  return std::isnan(value) ? "-" : fmt::format("{:.{}f}", value, decimals);
}

}  // namespace infogeo::drivers

#pragma once

// The commands for topic models, and what they share.

#include <optional>
#include <vector>

#include "drivers/commands/command.hpp"
#include "engine/corpus/corpus_file.hpp"
#include "engine/topics/model_file.hpp"

namespace infogeo::drivers {

Command lda_train_command();
Command hdp_train_command();
Command topics_show_command();
Command topics_infer_command();
Command topics_eval_command();
Command topics_sweep_command();
Command topics_compare_command();
Command topics_report_command();

/// Warns if the model's training is not finished. Collective.
topics::ModelFile open_topic_model(const Source& source, const Runtime& runtime);
/// The corpus in the model's word ids. Throws unless it has that vocabulary or, for a continued model, some
/// of its words. Collective.
CorpusFile open_corpus_for(const topics::ModelFile& model, const Source& source, const Runtime& runtime);
/// Claims the output in `file`, if one was asked for. Throws unless its name is that of a CSV file.
void claim_topic_table(const Sink& output, const std::vector<Source>& inputs,
                       std::optional<OutputFile>& file);
/// A figure for a printed report: a dash if it is NaN.
std::string decimals_or_dash(double value, int decimals);

}  // namespace infogeo::drivers

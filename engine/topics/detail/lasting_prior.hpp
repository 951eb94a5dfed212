#pragma once

// The part of a topic's prior that is its own and never ages: an earlier model's topics, and seed words.

#include <vector>

#include "engine/topics/detail/topic_table.hpp"
#include "engine/topics/model_file.hpp"
#include "engine/topics/seeds.hpp"

namespace infogeo::topics {

/// Lengthens the words' priors to `terms`. A new word gets the median, which is a rare word's.
std::vector<float> with_new_words(std::vector<float> eta, Index terms);

/// Gives the table the topics of `earlier`, if there is one, and the seeds in place of that model's own. The
/// seeds are weighed for its tokens and so many new ones. The table may have more words than it.
void set_lasting_prior(TopicTable& table, const ModelFile* earlier, Seeds& seeds, double tokens);

/// Reads that prior back from a checkpoint, bit for bit, and returns its seeds.
Seeds resume_lasting_prior(const Hdf5File& checkpoint, bool inherits, TopicTable& table);

}  // namespace infogeo::topics

#pragma once

// Writes the topics to a model file, and reads them back.

#include "engine/io/hdf5.hpp"
#include "engine/topics/detail/topic_table.hpp"

namespace infogeo::topics {

/// Writes /state, which is exact, and /lambda, which is derived from it. Throws if anything is not finite.
void write_topics(const TopicSnapshot& topics, Hdf5File& file);

/// Reads /state back, bit for bit. If the table has more words than the file, each of those gets `level` in
/// each active topic.
void read_topic_state(const Hdf5File& file, TopicTable& table, double level = 0);
void read_inherited(const Hdf5File& file, TopicTable& table);

/// How many of the first topics are trained.
Index read_active_topics(const Hdf5File& file, Index topics);

/// A vector of floats or doubles, which must be finite and not negative.
template <class T>
std::vector<T> read_state(const Hdf5File& file, const std::string& path, Index size);

}  // namespace infogeo::topics

#include "engine/topics/sweep_record.hpp"

#include "kernels/topics.hpp"

namespace infogeo::topics {
namespace {

constexpr Index sweep_columns = 7;
constexpr Index stability_columns = 3;

}  // namespace

std::optional<SweepRecord> SweepRecord::read(const Hdf5File& model) {
  if (!model.has("/sweep")) return {};
  SweepRecord record{.chance = model.attribute<double>("chance", "/stability")};
  const Dataset points = model.dataset("/sweep");
  points.require_shape({-1, sweep_columns});
  const std::vector<double> cells = points.read_all<double>();
  for (const double* row = cells.data(); row != cells.data() + cells.size(); row += sweep_columns) {
    const Index topics = row[0] >= 1 && row[0] <= max_topics ? static_cast<Index>(row[0]) : 0;
    record.points.push_back({topics, row[1], row[2], row[3], row[4], row[5], row[6]});
  }
  const Dataset stability = model.dataset("/stability");
  stability.require_shape({model.dataset("/lambda").shape().at(0), stability_columns});
  const std::vector<double> marks = stability.read_all<double>();
  for (const double* row = marks.data(); row != marks.data() + marks.size(); row += stability_columns)
    record.stability.push_back({row[0], row[1], row[2] != 0});
  return record;
}

void SweepRecord::write(Hdf5File& model) const {
  std::vector<double> cells;
  for (const SweepPoint& point : points) {
    cells.insert(cells.end(),
                 {static_cast<double>(point.topics), point.score, point.score_error, point.difference,
                  point.difference_error, point.coherence, point.share_stable});
  }
  model.write("/sweep", cells, {std::ssize(points), sweep_columns});
  cells.clear();
  for (const TopicStability& topic : stability)
    cells.insert(cells.end(), {topic.similarity, topic.recurrence, topic.is_stable ? 1.0 : 0.0});
  model.write("/stability", cells, {std::ssize(stability), stability_columns});
  model.set_attributes({{"chance", chance}}, "/stability");
}

}  // namespace infogeo::topics

#include "engine/geometry/search/index_file.hpp"

#include <cmath>

#include "engine/io/errors.hpp"

namespace infogeo::geometry {
namespace {

std::string table_part(Index table, const char* part) { return fmt::format("/tables/{}/{}", table, part); }

}  // namespace

IndexWriter::IndexWriter(const OutputFile& output, const Attributes& attributes, const Items& points,
                         Element precision)
    : output_(output),
      file_(Hdf5File::create(output, index_format)),
      point_shape_(points.array().item_shape()) {
  file_.set_attributes(attributes);
  if (!points.array().ids().empty()) file_.write_strings("/item_ids", points.array().ids());
  if (!points.array().headings().empty()) file_.write_strings("/columns", points.array().headings());
  copy_points(points, precision, file_, "/points");
}

void IndexWriter::add_hashes(const std::vector<double>& base_point, const HashFunctions& hashes) {
  const Index size = std::ssize(hashes.directions) / std::ssize(hashes.offsets);
  file_.write("/pole", base_point, point_shape_);
  file_.write("/directions", hashes.directions, {hashes.tables, hashes.per_table(), size});
  file_.write("/offsets", hashes.offsets, {hashes.tables, hashes.per_table()});
  file_.set_attributes({{"tables", hashes.tables}, {"width", hashes.width}});
  table_bytes_ += std::ssize(hashes.directions) * Index{sizeof(double)};
}

void IndexWriter::add_table(const HashTable& table) {
  std::vector<std::int32_t> splits;
  std::vector<float> thresholds;
  for (const Split& split : table.splits) {
    splits.insert(splits.end(), {split.projection, split.middle, split.next[0], split.next[1]});
    thresholds.push_back(split.threshold);
  }
  file_.write(table_part(tables_, "order"), table.order);
  if (!splits.empty()) {
    file_.write(table_part(tables_, "splits"), splits, {std::ssize(thresholds), 4});
    file_.write(table_part(tables_, "thresholds"), thresholds);
  }
  table_bytes_ += 4 * (std::ssize(table.order) + std::ssize(splits) + std::ssize(thresholds));
  ++tables_;
}

void IndexWriter::finish() {
  file_.close();
  output_.publish();
}

IndexReader::IndexReader(const Source& source) : file_(Hdf5File::open(source, index_format)) {}

std::vector<double> IndexReader::base_point(const Shape& point_shape) const {
  const Dataset stored = file_.dataset("/pole");
  stored.require_shape(point_shape);
  return stored.read_all<double>();
}

HashFunctions IndexReader::hashes(Index chart_size) const {
  HashFunctions hashes{
      .are_signs = choice_named<HashKind>(file_.attribute<std::string>("hash")) == HashKind::sign,
      .tables = file_.attribute<std::int64_t>("tables")};
  if (hashes.tables < 1) damaged("number of tables");
  const Dataset directions = file_.dataset("/directions");
  directions.require_shape({hashes.tables, hashes.per_table(), chart_size});
  hashes.directions = directions.read_all<double>();
  if (!std::ranges::all_of(hashes.directions, [](double x) { return std::abs(x) < 2; }))
    damaged("directions");
  return hashes;
}

Forest IndexReader::forest(const HashFunctions& hashes) const {
  std::vector<std::vector<Split>> all(hashes.tables);
  for (Index table = 0; table < hashes.tables; ++table) {
    if (!file_.has(table_part(table, "splits"))) continue;
    const std::vector<float> thresholds = file_.dataset(table_part(table, "thresholds")).read_all<float>();
    const Dataset stored = file_.dataset(table_part(table, "splits"));
    stored.require_shape({std::ssize(thresholds), 4});
    const std::vector<std::int32_t> splits = stored.read_all<std::int32_t>();
    for (const std::int32_t* split = splits.data(); const float threshold : thresholds) {
      all[table].push_back({split[0], threshold, split[1], {split[2], split[3]}});
      split += 4;
    }
  }
  Forest forest(std::move(all), indexed(), hashes.per_table());
  if (!forest.is_sound()) damaged("splits");
  return forest;
}

std::vector<std::int32_t> IndexReader::order(Index table, Index points) const {
  const Dataset stored = file_.dataset(table_part(table, "order"));
  stored.require_shape({indexed()});
  std::vector<std::int32_t> order = stored.read_all<std::int32_t>();
  if (std::ranges::any_of(order, [&](std::int32_t point) { return point < 0 || point >= points; }))
    damaged("order");
  return order;
}

std::vector<std::string> IndexReader::names(const std::string& path) const {
  return file_.has(path) ? file_.dataset(path).read_strings() : std::vector<std::string>{};
}

void IndexReader::damaged(const char* part) const {
  throw input_error("{} is damaged: its {} cannot be right", file_.name(), part);
}

}  // namespace infogeo::geometry

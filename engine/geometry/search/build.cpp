
#include "engine/geometry/manifolds.hpp"
#include "engine/geometry/mean.hpp"
#include "engine/geometry/operations.hpp"
#include "engine/geometry/search/index.hpp"
#include "engine/io/errors.hpp"
#include "engine/runtime/progress.hpp"
#include "kernels/core/parallel.hpp"

namespace infogeo::geometry {
namespace {

template <class Real>
class IndexBuilder {
 public:
  IndexBuilder(const IndexOptions& options, const Items& items, Runtime& runtime)
      : options_(options),
        items_(items),
        runtime_(runtime),
        ranks_(runtime.ranks()),
        manifold_(open_manifold<Real>(options.manifold, items.array(), runtime)),
        points_(items, *manifold_, runtime),
        share_(Range{0, items.size()}.piece(ranks_.rank(), ranks_.size())),
        chart_size_(manifold_->sizes().chart),
        charts_(runtime.device()) {}

  IndexSummary run(const Sink& sink, Attributes attributes) {
    // Points are kept as they were stored, since that says how far to trust their rank.
    const Element stored =
        items_.array().precision() == Element::float32 ? Element::float32 : element_of<Real>();
    const Index item_bytes = items_.array().item_size() * (stored == Element::float32 ? 4 : 8);
    const Index tables = options_.tables.value_or(std::clamp<Index>(item_bytes / 8, 1, 12));
    std::optional<OutputFile> output;
    ranks_.on_root([&] {
      std::vector<Source> inputs = {items_.array().file()};
      if (!options_.base_point.empty()) inputs.push_back(array_file(options_.base_point));
      output.emplace(sink, inputs).require_space(items_.size() * (item_bytes + 6 * tables));
    });
    bad_ = points_.check(options_.arrays);
    const std::vector<Real> base = choose_base_point();
    const HashFunctions hashes = HashFunctions::draw(options_.hash == HashKind::sign, tables, chart_size_,
                                                     take_charts(base), runtime_.seed());

    std::optional<IndexWriter> writer;
    ranks_.on_root([&] {
      attributes["seed"] = runtime_.seed();
      writer.emplace(*output, attributes, items_, stored).add_hashes({base.begin(), base.end()}, hashes);
    });
    add_tables(hashes, writer);
    ranks_.on_root([&] { writer->finish(); });
    return {{items_.size(), std::ssize(bad_), {tables, items_.size() - std::ssize(bad_)}, element_of<Real>()},
            tables,
            items_.size() * item_bytes,
            ranks_.sum(writer ? writer->table_bytes() : 0)};
  }

 private:
  /// Hashing needs the mean only roughly, so a sample of the points serves.
  std::vector<Real> choose_base_point() {
    if (std::ssize(bad_) == items_.size()) throw InputError(items_.array().name() + " has no usable point");
    if (!options_.base_point.empty())
      return lone_point(Items(options_.base_point, point_form(options_.manifold), options_.arrays, ranks_),
                        items_, *manifold_, key("pole"), runtime_);
    const Index step = ceil_div(items_.size() - std::ssize(bad_), Index{4096});
    std::vector<Index> sample;
    for (Index item = 0, good = 0; item < items_.size(); ++item) {
      if (!is_among(bad_, item) && good++ % step == 0) sample.push_back(item);
    }
    std::vector<BadItem> none;
    const MeanRequest roughly{
        {.tolerance = std::max(1e-3, manifold_->traits().noise), .iterations = 20, .is_rough = true},
        options_.arrays,
        {}};
    return mean_of(items_.select(sample), {}, *manifold_, roughly, none, runtime_).points;
  }

  /// Takes the logarithms of this rank's share. Returns the largest norm on any rank.
  double take_charts(const std::vector<Real>& point) {
    Device& device = runtime_.device();
    BasePoint<Real> base(point, *manifold_, device);
    Buffer<Real> squares(device);
    Progress progress(runtime_, "taking logarithms", "points", share_.size());
    double largest = 0;
    ranks_.on_each([&] {
      const Rows<Real> charts{charts_.resize_exactly(share_.size() * chart_size_).data, chart_size_};
      points_.for_batches(share_, [&](const PointBatch<Real>& batch) {
        const Index count = batch.range.size();
        const Rows<const Real> some = base.logarithms(batch, items_);
        MatrixKernels<Real>& kernels = device.matrices<Real>();
        kernels.for_each_cell(
            count, Gather<Real>{some, nullptr, charts.from(batch.range.first - share_.first), chart_size_});
        kernels.for_each_cell(count, SquaredNorm<Real>{some, chart_size_, {squares.resize(count).data, 1}});
        for (Index i = 0; const Real square : squares.to_host()) {
          if (batch.statuses[i++] == Status::fine) largest = std::max<double>(largest, square);
        }
        progress.update(batch.range.last - share_.first);
      });
    });
    largest = *largest_on_ranks(largest, ranks_);
    if (largest > 1e36)
      throw InputError(items_.array().name() + " is too widely spread to hash\nRescale it.");
    return std::sqrt(largest);
  }

  std::vector<HashTable::Entry> entries_of(Index table, const HashFunctions& hashes,
                                           Projector<Real>& projector) {
    const Index batch = batch_size(runtime_, (chart_size_ + hashes.per_table()) * sizeof(Real));
    const Rows<const Real> charts{charts_.view().data, chart_size_};
    std::vector<HashTable::Entry> entries(share_.size());
    for (Index first = 0; first < share_.size(); first += batch) {
      const Index count = std::min(batch, share_.size() - first);
      const std::vector<Real> projections = projector.project(charts.from(first), count, {table, table + 1});
      parallel_for(runtime_.threads(), count, 1024, [&](Index from, Index to, int /*thread*/) {
        for (Index i = from; i < to; ++i)
          entries[first + i] = {hashes.code_of(table, &projections[i * hashes.per_table()]),
                                static_cast<std::int32_t>(share_.first + first + i)};
      });
    }
    std::erase_if(entries, [&](const HashTable::Entry& entry) { return is_among(bad_, entry.point); });
    return entries;
  }

  /// The root sorts a few tables at once, a thread each.
  void add_tables(const HashFunctions& hashes, std::optional<IndexWriter>& writer) {
    Projector<Real> projector(hashes, runtime_.device());
    const Index at_once =
        std::min<Index>(ranks_.from_each(runtime_.threads())[0], ceil_div(Index{1} << 24, items_.size()));
    Progress progress(runtime_, "hashing", "tables", hashes.tables);
    for (Index first = 0; first < hashes.tables; first += at_once) {
      std::vector<std::vector<HashTable::Entry>> entries(std::min(at_once, hashes.tables - first));
      for (Index table = first; std::vector<HashTable::Entry> & mine : entries) {
        ranks_.on_each([&] { mine = entries_of(table++, hashes, projector); });
        if (ranks_.size() > 1) mine = ranks_.gather(mine);
      }
      ranks_.on_root([&] {
        std::vector<HashTable> built(entries.size());
        parallel_for(runtime_.threads(), std::ssize(built), 1, [&](Index from, Index to, int /*thread*/) {
          for (Index t = from; t < to; ++t)
            built[t] = HashTable::build(std::move(entries[t]), hashes, first + t, options_.bucket);
        });
        for (const HashTable& table : built) writer->add_table(table);
      });
      progress.update(first + std::ssize(entries));
    }
  }

  const IndexOptions& options_;
  const Items& items_;
  Runtime& runtime_;
  const Ranks& ranks_;
  std::unique_ptr<Manifold<Real>> manifold_;
  Points<Real> points_;
  Range share_;
  Index chart_size_;
  Buffer<Real> charts_;
  std::vector<BadItem> bad_;
};

}  // namespace

IndexSummary build_index(const Items& points, const IndexOptions& options, const Sink& output,
                         const Attributes& attributes, Runtime& runtime) {
  if (points.size() > INT32_MAX)
    throw input_error("{} has {} points, and an index holds at most {}", points.array().name(), points.size(),
                      INT32_MAX);
  return in_precision(options.arrays, {points}, [&]<class Real>(Real) {
    return IndexBuilder<Real>(options, points, runtime).run(output, attributes);
  });
}

}  // namespace infogeo::geometry

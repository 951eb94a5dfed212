#include "engine/networks/neighbours.hpp"

#include "engine/io/errors.hpp"
#include "engine/neighbours/exact_search.hpp"
#include "engine/neighbours/vote.hpp"
#include "engine/networks/detail/state.hpp"
#include "engine/networks/survey.hpp"
#include "engine/runtime/progress.hpp"
#include "engine/runtime/signals.hpp"
#include "kernels/dense.hpp"
#include "kernels/networks.hpp"

namespace infogeo::networks {
namespace {

/// Some examples' tangent planes on a device. Each row has an example's tangents, if any, and then its point.
class Planes {
 public:
  /// The examples and the encoding must outlive it.
  Planes(const TangentExamples& source, const Encoding& encoding, Device& device);

  void load(Range examples);

  Range examples() const { return examples_; }
  Index count() const { return tangents_ != nullptr ? tangents_->count() : 0; }
  Block<float> rows() const { return {memory_.view().data, examples_.size(), (count() + 1) * width_}; }
  Block<float> points() const { return rows().some_columns(count() * width_, width_); }
  /// The points again in f64, since a search by products loses half of the digits.
  Block<double> exact_points() const { return {exact_.view().data, examples_.size(), width_, width_ + 1}; }

 private:
  const ExampleSource& source_;
  const TangentSource* tangents_;
  const Encoding& encoding_;
  Device& device_;
  Index width_;
  Range examples_;
  Buffer<float> memory_;
  Buffer<double> exact_;
};

/// Searches the planes that the ranks hold between them.
class PlaneSearch {
 public:
  PlaneSearch(const Planes& mine, Runtime& runtime);

  /// For each query, the `kept` planes whose points are nearest, by the distance of the planes. Every rank
  /// has the same queries, and gets the same result. Collective.
  std::vector<Neighbour<double>> nearest(const Planes& queries, Index kept);

 private:
  std::vector<Neighbour<double>> nearest_points(Block<const double> queries, Index kept);
  /// Returns the distances to the planes that this rank holds, and zeros for the others.
  std::vector<float> plane_distances(const Planes& queries, const std::vector<Neighbour<double>>& candidates);

  const Planes& mine_;
  Runtime& runtime_;
  NetworkKernels<float>& kernels_;
  Buffer<double> squared_lengths_;
  Upload<std::int32_t> upload_;
  ExactSearch<double> exact_;
  Buffer<float> distances_;
  Buffer<float> products_;
  Buffer<float> scratch_;
};

Planes::Planes(const TangentExamples& source, const Encoding& encoding, Device& device)
    : source_(source.examples),
      tangents_(source.tangents),
      encoding_(encoding),
      device_(device),
      width_(source_.features().item_size()),
      memory_(device),
      exact_(device) {}

void Planes::load(Range examples) {
  examples_ = examples;
  memory_.resize_exactly(examples.size() * (count() + 1) * width_);
  exact_.resize_exactly(examples.size() * (width_ + 1));
  if (tangents_ != nullptr) tangents_->load(examples, encoding_.input, rows(), device_);
  const Index at_once = ceil_div(1 << 20, width_);
  for (Index first = 0; first < examples.size(); first += at_once) {
    const Index size = std::min(at_once, examples.size() - first);
    std::vector<double> inputs(size * (width_ + 1));
    source_.read<double>({examples.first + first, examples.first + first + size}, encoding_, inputs.data(),
                         nullptr);
    device_.write(exact_points()[first], inputs.data(), inputs.size() * sizeof(double));
    const Buffer<float> sent(device_, std::vector<float>(inputs.begin(), inputs.end()));
    device_.networks<float>().for_each_cell(
        cells::Scale<float>{{points().some_rows(first, size)}, 1, {sent.view().data, size, width_ + 1}});
    device_.synchronize();
  }
}

PlaneSearch::PlaneSearch(const Planes& mine, Runtime& runtime)
    : mine_(mine),
      runtime_(runtime),
      kernels_(runtime.device().networks<float>()),
      squared_lengths_(runtime.device(), mine.examples().size()),
      upload_(runtime.device()),
      exact_(runtime.device()),
      distances_(runtime.device()),
      products_(runtime.device()),
      scratch_(runtime.device()) {
  if (const Index count = mine.examples().size(); count > 0)
    runtime.device().networks<double>().for_each_row(rows::Dots<double>{
        {{squared_lengths_.view().data, count, 1}}, mine.exact_points(), mine.exact_points()});
}

// Ranks points by |y|^2 - 2 x.y, which orders them as the distance does.
std::vector<Neighbour<double>> PlaneSearch::nearest_points(Block<const double> queries, Index kept) {
  constexpr Index tile_width = 4096;
  Device& device = runtime_.device();
  const auto fill = [&](Range columns, double* distances) {
    const Block<double> tile{distances, queries.rows, columns.size()};
    device.networks<double>().for_each_cell(cells::Scale<double>{
        {tile}, 1, {squared_lengths_.view().data + columns.first, tile.rows, tile.columns, 0}});
    device.dense<double>().gemm(
        queries, mine_.exact_points().some_rows(columns.first, columns.size()).transposed(), tile, -2, 1);
  };
  const Range examples = mine_.examples();
  return exact_.nearest(queries.rows, kept, {{0, examples.size()}, tile_width, fill})
      .numbered_from(examples.first);
}

std::vector<float> PlaneSearch::plane_distances(const Planes& queries,
                                                const std::vector<Neighbour<double>>& candidates) {
  const Index kept = std::ssize(candidates) / queries.examples().size();
  const auto is_mine = [&](const Neighbour<double>& one) { return mine_.examples().contains(one.index); };
  std::vector<std::int32_t> rows;
  for (const Neighbour<double>& one : candidates) {
    if (is_mine(one)) rows.push_back(static_cast<std::int32_t>(one.index - mine_.examples().first));
  }
  std::vector<float> all(candidates.size());
  if (rows.empty()) return all;

  const Index pairs = std::ssize(rows);
  const Index height = mine_.count() + 1;
  const Index width = mine_.points().columns;
  const std::int32_t* chosen = upload_.send(rows).data;
  const Block<float> products = scratch_block(products_, pairs * height, queries.count() + 1);
  const Index most = ceil_div(1 << 24, height * width);
  for (Index query = 0, done = 0; query < queries.examples().size(); ++query) {
    const auto own = candidates.begin() + query * kept;
    for (const Index end = done + std::count_if(own, own + kept, is_mine); done < end;) {
      const Block<float> planes = scratch_block(scratch_, std::min(most, end - done), height * width);
      const Block<float> gaps = planes.some_columns(planes.columns - width, width);
      const Block<const float> vectors{planes.data, planes.rows * height, width};
      const Block<float> out = products.some_rows(done * height, vectors.rows);
      kernels_.for_each_cell(cells::Gather<float>{{planes}, mine_.rows(), chosen + done});
      kernels_.for_each_cell(cells::Add<float>{{gaps}, -1, {queries.points()[query], gaps.rows, width, 0}});
      kernels_.dense().gemm(vectors,
                            Block<const float>{queries.rows()[query], queries.count(), width}.transposed(),
                            out.without_last_column());
      kernels_.for_each_row(rows::Dots<float>{{out.some_columns(queries.count(), 1)}, vectors, gaps, height});
      done += planes.rows;
    }
  }
  kernels_.for_each_cell(cells::PlaneDistance<float>{{scratch_block(distances_, pairs, 1)},
                                                     products,
                                                     mine_.count(),
                                                     scratch_.resize(pairs * height * height).data});
  const std::vector<float> distances = distances_.to_host();
  for (std::size_t k = 0, next = 0; k < all.size(); ++k)
    all[k] = is_mine(candidates[k]) ? distances[next++] : 0;
  return all;
}

std::vector<Neighbour<double>> PlaneSearch::nearest(const Planes& queries, Index kept) {
  const Ranks& ranks = runtime_.ranks();
  const Index count = queries.examples().size();
  std::vector<Neighbour<double>> candidates =
      merge_neighbours(ranks.join(nearest_points(queries.exact_points(), kept)), count, kept);
  std::vector<float> distances = plane_distances(queries, candidates);
  ranks.sum(distances);
  for (std::size_t k = 0; k < candidates.size(); ++k) candidates[k].distance = distances[k];
  for (auto own = candidates.begin(); own != candidates.end(); own += kept) std::sort(own, own + kept);
  return candidates;
}

}  // namespace

Model model_for_distances(const ExampleSource& train, const Ranks& ranks) {
  // One scale for all columns keeps distances as they are, and centring keeps their digits.
  Model model{Architecture{{train.features().item_size(), std::ssize(train.labels()->names)}},
              survey_examples(train, Likelihood::softmax, FeatureScaling::shared, ranks).encoding};
  if (model.encoding.input.scale[0] == 0)
    throw input_error("the examples of {} are all the same", train.features().name());
  return model;
}

std::optional<Index> classify_by_tangents(const TangentExamples& train, const TangentExamples& test,
                                          const Encoding& encoding, const TangentSearchOptions& options,
                                          ResultStream& stream, Runtime& runtime) {
  const Ranks& ranks = runtime.ranks();
  const Labels& labels = *train.examples.labels();
  const Labels* truth = test.examples.labels();
  Planes mine(train, encoding, runtime.device());
  Planes queries(test, encoding, runtime.device());
  if (mine.count() + queries.count() >= train.examples.features().item_size())
    throw input_error("planes with {} and {} tangents always meet among {} features\nGive fewer tangents.",
                      mine.count(), queries.count(), train.examples.features().item_size());
  ranks.on_each([&] { mine.load(Range{0, train.examples.rows()}.piece(ranks.rank(), ranks.size())); });
  PlaneSearch search(mine, runtime);
  const Index kept = std::clamp(options.candidates, options.voters, train.examples.rows());
  const Index side = std::max(mine.count(), queries.count()) + 1;
  const Index at_once =
      std::clamp<Index>((1 << 25) / std::max(kept * side * side, queries.rows().columns), 1, 1024);
  Index correct = 0;
  Progress progress(runtime, "classifying", "examples", test.examples.rows());
  for (Index first = 0; first < test.examples.rows(); first += at_once) {
    const Range rows{first, std::min(first + at_once, test.examples.rows())};
    ranks.on_each([&] {
      throw_if_interrupted();
      queries.load(rows);
    });
    const std::vector<Neighbour<double>> nearest = search.nearest(queries, kept);
    std::vector<std::int64_t> voters(options.voters);
    std::vector<std::int32_t> votes;
    std::vector<std::int32_t> winners;
    std::vector<double> distances;
    std::vector<std::int64_t> neighbours;
    for (Index i = 0; i < rows.size(); ++i) {
      const auto own = std::span(nearest).subspan(i * kept, options.voters);
      std::ranges::transform(own, voters.begin(), &Neighbour<double>::index);
      winners.push_back(count_votes(voters, labels.codes, votes));
      distances.push_back(encoding.input.scale[0] * own[0].distance);
      neighbours.push_back(own[0].index);
      correct += truth != nullptr && truth->codes[first + i] == winners.back() ? 1 : 0;
    }
    write_labels(stream, "result", winners, labels);
    stream.write("distance", distances);
    stream.write("neighbour", neighbours);
    progress.update(rows.last);
  }
  return truth != nullptr ? std::optional(correct) : std::nullopt;
}

}  // namespace infogeo::networks

#include "engine/networks/detail/planes.hpp"

namespace infogeo::networks {
namespace {

constexpr Index points_in_a_tile = 4096;

}  // namespace

Planes::Planes(const ExampleSource& source, const TangentSource* tangents, const Encoding& encoding,
               Device& device)
    : source_(source),
      tangents_(tangents),
      encoding_(encoding),
      device_(device),
      width_(source.features().item_size()),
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
      all_fine_(runtime.device(), std::vector<Status>(points_in_a_tile)),
      upload_(runtime.device()),
      indices_(runtime.device()),
      best_(runtime.device()),
      tile_(runtime.device()),
      distances_(runtime.device()),
      products_(runtime.device()),
      scratch_(runtime.device()) {
  if (const Index count = mine.examples().size(); count > 0)
    runtime.device().networks<double>().for_each_row(rows::Dots<double>{
        {{squared_lengths_.view().data, count, 1}}, mine.exact_points(), mine.exact_points()});
}

// By |y|^2 - 2 x.y, which orders them as the distance does.
std::vector<Candidate> PlaneSearch::nearest_points(Block<const double> queries, Index kept) {
  const Range examples = mine_.examples();
  std::vector<Candidate> found(queries.rows * kept, {INFINITY, -1});
  if (examples.size() == 0) return found;
  NetworkKernels<double>& kernels = runtime_.device().networks<double>();
  double* best = best_.resize(std::ssize(found)).data;
  std::int64_t* who = indices_.resize(std::ssize(found)).data;
  for (Index first = 0; first < examples.size(); first += points_in_a_tile) {
    const Index size = std::min(points_in_a_tile, examples.size() - first);
    const Block<double> tile{tile_.resize(queries.rows * size).data, queries.rows, size};
    kernels.for_each_cell(
        cells::Scale<double>{{tile}, 1, {squared_lengths_.view().data + first, tile.rows, size, 0}});
    kernels.multiply(queries, mine_.exact_points().some_rows(first, size).transposed(), tile, -2, 1);
    runtime_.device().matrices<double>().for_each_cell(
        tile.rows,
        KeepNearest<double>{
            {tile.data, size}, first, size, examples.size(), all_fine_.view().data, kept, best, who});
  }
  const std::vector<double> distances = best_.to_host();
  const std::vector<std::int64_t> indices = indices_.to_host();
  for (std::size_t k = 0; k < found.size(); ++k) {
    if (indices[k] >= 0) found[k] = {distances[k], examples.first + indices[k]};
  }
  return found;
}

std::vector<float> PlaneSearch::plane_distances(const Planes& queries,
                                                const std::vector<Candidate>& candidates) {
  const Index kept = std::ssize(candidates) / queries.examples().size();
  const auto is_mine = [&](const Candidate& one) { return mine_.examples().contains(one.example); };
  std::vector<std::int32_t> rows;
  for (const Candidate& one : candidates) {
    if (is_mine(one)) rows.push_back(static_cast<std::int32_t>(one.example - mine_.examples().first));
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
      kernels_.multiply(vectors,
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

std::vector<Candidate> PlaneSearch::nearest(const Planes& queries, Index kept) {
  const Ranks& ranks = runtime_.ranks();
  const Index count = queries.examples().size();
  const std::vector<Candidate> of_ranks = ranks.join(nearest_points(queries.exact_points(), kept));
  std::vector<Candidate> candidates;
  std::vector<Candidate> merged;
  for (Index query = 0; query < count; ++query) {
    merged.clear();
    for (Index rank = 0; rank < ranks.size(); ++rank)
      std::copy_n(of_ranks.begin() + (rank * count + query) * kept, kept, std::back_inserter(merged));
    std::ranges::sort(merged);
    candidates.insert(candidates.end(), merged.begin(), merged.begin() + kept);
  }
  std::vector<float> distances = plane_distances(queries, candidates);
  ranks.sum(distances);
  for (std::size_t k = 0; k < candidates.size(); ++k) candidates[k].distance = distances[k];
  for (auto own = candidates.begin(); own != candidates.end(); own += kept) std::sort(own, own + kept);
  return candidates;
}

}  // namespace infogeo::networks

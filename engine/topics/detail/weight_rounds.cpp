#include "engine/topics/detail/weight_rounds.hpp"

#include <cmath>

namespace infogeo::topics {

// Each round fetches the frequent words again, so rounds are as large as is modest beside the rank's topics.
Index WeightRounds::most_cells(const OwnedWords& owned, Index topics, Runtime& runtime) {
  const Index length = float_row_length(topics);
  if (!owned.is_sharded) return owned.terms * length;
  const Index roomy = std::clamp(runtime.free_gpu_bytes() / 16, Index{1} << 26, Index{1} << 30);
  const Index cells =
      environment_integer("INFOGEO_WEIGHT_CELLS").value_or(std::max(owned.size() * length / 2, roomy));
  return std::clamp(cells, length, owned.terms * length);
}

WeightRounds::WeightRounds(const OwnedWords& owned, Index topics, DeviceBatch& batch, Runtime& runtime)
    : owned_(owned),
      batch_(batch),
      runtime_(runtime),
      most_words_(most_cells(owned, topics, runtime) / float_row_length(topics)),
      // A document has up to 12 bytes a topic.
      most_documents_((Index{1} << (runtime.device().is_host() ? 24 : 26)) / topics),
      round_size_(most_documents_),
      asked_(runtime.device()),
      sent_rows_(runtime.device()),
      sent_scales_(runtime.device()),
      unused_places_(runtime.device(), owned.owners > 1 ? owned.size() : 0) {
  batch.limit_room(most_words_ * float_row_length(topics));
  if (owned.owners > 1) runtime.collective().connect_pairs();
}

void WeightRounds::run(Index documents, const Topics& topics, WordWeighting weighting,
                       const std::function<void(Range)>& pack, const std::function<void(Range, bool)>& work) {
  Phases& phases = runtime_.phases();
  Range round;
  for (bool is_last = false; !is_last;) {
    phases.enter(Phase::input);
    round = pack_from(round.last, documents, pack);
    is_last = round.last == documents;
    if (owned_.owners == 1) {
      batch_.list_words();
      phases.enter(Phase::update);
      batch_.weigh_words(topics, weighting);
      rows_weighed_ += batch_.words().size();
    } else {
      phases.enter(Phase::all_reduce);
      is_last = runtime_.ranks().sum(is_last ? 0 : 1) == 0;
      fetch(topics, weighting);
    }
    phases.enter(Phase::compute);
    work(round, is_last);
  }
}

// The distinct words of n documents grow at least as the square root of n (Heaps, 1978).
Range WeightRounds::pack_from(Index first, Index documents, const std::function<void(Range)>& pack) {
  while (true) {
    const Index rounds = std::max<Index>(ceil_div(documents - first, round_size_), 1);
    const Range round{first, first + ceil_div(documents - first, rounds)};
    pack(round);
    const double room =
        static_cast<double>(most_words_) / static_cast<double>(std::max<Index>(batch_.marked_words(), 1));
    const double size = static_cast<double>(round.size()) * 0.95 * std::min(room, 2.0);
    if (room >= 1 || round.size() == 1) {
      round_size_ = std::clamp<Index>(std::llround(size), round_size_, most_documents_);
      return round;
    }
    round_size_ = std::max<Index>(static_cast<Index>(size * std::sqrt(room)), 1);
  }
}

// An owner weighs its rows straight into the message, and each rank trades with one other at a time.
void WeightRounds::fetch(const Topics& topics, WordWeighting weighting) {
  const Ranks& ranks = runtime_.ranks();
  std::vector<std::vector<std::int32_t>> wanted(owned_.owners);
  for_each_marked(batch_.word_marks(),
                  [&](std::int32_t word) { wanted[word % owned_.owners].push_back(word / owned_.owners); });
  const std::vector<std::vector<std::int32_t>> asked = ranks.trade(wanted);
  const auto starts_of = [](const std::vector<std::vector<std::int32_t>>& lists) {
    std::vector<Index> starts{0};
    for (const std::vector<std::int32_t>& list : lists) starts.push_back(starts.back() + std::ssize(list));
    return starts;
  };
  const std::vector<Index> wanted_starts = starts_of(wanted);
  const std::vector<Index> asked_starts = starts_of(asked);
  std::int32_t* next = asked_.stage(asked_starts.back()).data();
  for (const std::vector<std::int32_t>& list : asked) next = std::ranges::copy(list, next).out;
  const View<const std::int32_t> all_asked = asked_.send();
  const WordWeights& weights = batch_.make_room(wanted, topics.size());

  const Index length = float_row_length(topics.size());
  // On a CPU a message is still in the cache when it is sent.
  const Index per_message =
      std::max<Index>((Index{1} << (runtime_.device().is_host() ? 18 : 24)) / length, 1);
  TopicKernels& kernels = runtime_.device().topics();
  const auto piece = [&](const std::vector<Index>& starts, int rank, Index offset, Index most) -> Range {
    return {std::min(starts[rank] + offset, starts[rank + 1]),
            std::min(starts[rank] + offset + most, starts[rank + 1])};
  };
  const auto room_for = [&](Range rows) -> WordWeights {
    return {weights.rows.slice(rows.first, rows.size()), weights.log_scales.slice(rows.first, rows.size()),
            unused_places_.view()};
  };
  const auto weigh = [&](Range rows, const WordWeights& into) {
    if (rows.size() > 0)
      kernels.weigh_words(topics, all_asked.slice(rows.first, rows.size()), weighting, into);
  };

  weigh(piece(asked_starts, ranks.rank(), 0, owned_.size()),
        room_for(piece(wanted_starts, ranks.rank(), 0, owned_.size())));
  for (int distance = 1; distance < ranks.size(); ++distance) {
    for (Index offset = 0;; offset += per_message) {
      const Range out = piece(asked_starts, ranks.neighbour(distance), offset, per_message);
      const Range in = piece(wanted_starts, ranks.neighbour(-distance), offset, per_message);
      if (out.size() == 0 && in.size() == 0) break;
      const WordWeights sent{sent_rows_.resize(out.size(), length), sent_scales_.resize(out.size()),
                             unused_places_.view()};
      weigh(out, sent);
      const WordWeights received = room_for(in);
      runtime_.collective().shift<float>(sent.rows.flat(), received.rows.flat(), distance);
      runtime_.collective().shift<float>(sent.log_scales, received.log_scales, distance);
      bytes_received_ += static_cast<Index>(received.rows.bytes() + received.log_scales.bytes());
    }
  }
  rows_weighed_ += asked_starts.back();
}

}  // namespace infogeo::topics

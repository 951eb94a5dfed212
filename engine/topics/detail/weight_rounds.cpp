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

WeightRounds::WeightRounds(const OwnedWords& owned, Index topics, DeviceBatch& batch, Runtime& runtime,
                           Index most_entries)
    : owned_(owned),
      batch_(batch),
      runtime_(runtime),
      most_words_(most_cells(owned, topics, runtime) / float_row_length(topics)),
      most_entries_(most_entries),
      // A document has up to 12 bytes a topic.
      most_documents_((Index{1} << (runtime.device().is_host() ? 24 : 26)) / topics),
      round_size_(most_documents_),
      fetcher_(owned, batch, runtime) {
  batch.limit_room(most_words_ * float_row_length(topics));
}

void WeightRounds::run(Index documents, const Topics& topics, WordWeighting weighting,
                       const std::function<void(Range)>& pack, const std::function<void(Range, bool)>& work,
                       const std::function<void()>& start) {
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
      fetcher_.fetch(topics, weighting, start);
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
    const auto over = [](Index most, Index used) {
      return static_cast<double>(most) / static_cast<double>(std::max<Index>(used, 1));
    };
    const double room = std::min(over(most_words_, batch_.marked_words()),
                                 over(most_entries_, batch_.documents().words.size()));
    const double size = static_cast<double>(round.size()) * 0.95 * std::min(room, 2.0);
    if (room >= 1 || round.size() == 1) {
      round_size_ = std::clamp<Index>(std::llround(size), round_size_, most_documents_);
      return round;
    }
    round_size_ = std::max<Index>(static_cast<Index>(size * std::sqrt(room)), 1);
  }
}

}  // namespace infogeo::topics

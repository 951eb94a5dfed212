#include "engine/topics/detail/weight_rounds.hpp"

#include <cmath>

namespace infogeo::topics {
namespace {

std::vector<Range> places_of(const std::vector<std::vector<std::int32_t>>& lists) {
  std::vector<Range> places;
  places.reserve(lists.size());
  for (Index first = 0; const std::vector<std::int32_t>& list : lists)
    first = places.emplace_back(Range{first, first + std::ssize(list)}).last;
  return places;
}

Index rows_in(const std::vector<Range>& ranges) {
  return std::transform_reduce(ranges.begin(), ranges.end(), Index{0}, std::plus(),
                               std::mem_fn(&Range::size));
}

/// Takes up to `most` from the front of each.
std::vector<Range> take_fronts(std::vector<Range>& ranges, Index most) {
  std::vector<Range> fronts = ranges;
  for (std::size_t i = 0; i < ranges.size(); ++i)
    ranges[i].first = fronts[i].last = fronts[i].first + std::min(most, fronts[i].size());
  return fronts;
}

WordWeights rows_of(const WordWeights& weights, Range rows) {
  return {weights.rows.slice(rows.first, rows.size()), weights.log_scales.slice(rows.first, rows.size())};
}

}  // namespace

WeightFetcher::WeightFetcher(const OwnedWords& owned, DeviceBatch& batch, Runtime& runtime)
    : owned_(owned),
      batch_(batch),
      runtime_(runtime),
      asked_(runtime.device()),
      outboxes_{Outbox(runtime.device()), Outbox(runtime.device())},
      late_outbox_(runtime.device()),
      unused_places_(runtime.device(), owned.owners > 1 ? owned.size() : 0) {
  if (owned.owners > 1) runtime.collective().connect_pairs();
}

WeightFetcher::Lists WeightFetcher::wanted_rows(int stages) const {
  const std::span<const std::uint64_t> head = batch_.head_marks();
  Lists wanted(static_cast<std::size_t>(stages) * owned_.owners);
  for_each_marked(batch_.word_marks(), [&](std::int32_t word) {
    const bool is_late = stages > 1 && !head.empty() && (head[word / 64] >> (word % 64) & 1U) == 0;
    wanted[(is_late ? owned_.owners : 0) + word % owned_.owners].push_back(word / owned_.owners);
  });
  return wanted;
}

WeightFetcher::Lists WeightFetcher::ask_for(const Lists& wanted) const {
  Lists asked;
  for (auto stage = wanted.begin(); stage != wanted.end(); stage += owned_.owners)
    std::ranges::move(runtime_.ranks().trade(Lists(stage, stage + owned_.owners)), std::back_inserter(asked));
  return asked;
}

WeightFetcher::Message WeightFetcher::stage_of(const Lists& asked, const Lists& wanted, int stage) const {
  const std::vector<Range> out = places_of(asked);
  const std::vector<Range> in = places_of(wanted);
  Message message;
  for (int distance = 0; distance < owned_.owners; ++distance) {
    message.out.push_back(out[stage * owned_.owners + runtime_.ranks().neighbour(distance)]);
    message.in.push_back(in[stage * owned_.owners + runtime_.ranks().neighbour(-distance)]);
  }
  return message;
}

void WeightFetcher::fetch(const Topics& topics, WordWeighting weighting, const std::function<void()>& start) {
  Device& device = runtime_.device();
  const int stages = start && !device.is_host() ? 2 : 1;
  const Lists wanted = wanted_rows(stages);
  const Lists asked = ask_for(wanted);
  std::int32_t* next = asked_.stage(places_of(asked).back().last).data();
  for (const std::vector<std::int32_t>& list : asked) next = std::ranges::copy(list, next).out;
  const View<const std::int32_t> all_asked = asked_.send();
  const WordWeights& weights = batch_.make_room(wanted, owned_.owners, topics.size());
  const Index length = weights.rows.extents[1];

  // On a CPU a message is still in the cache when it is sent. The second stage is one message, since a GPU
  // that is full of the head's work would start no more.
  const Index cells = (Index{1} << (device.is_host() ? 18 : 24)) / std::min(owned_.owners - 1, 8);
  std::vector<Message> messages;
  Message left = stage_of(asked, wanted, 0);
  do {
    const Index most = std::max<Index>(cells / length, 1);
    messages.push_back({take_fronts(left.out, most), take_fronts(left.in, most)});
  } while (rows_in(left.out) + rows_in(left.in) > 0);
  if (stages > 1) messages.push_back(stage_of(asked, wanted, 1));

  std::vector<Parcel> parcels;
  const auto weigh = [&](const Message& message, Outbox& outbox) {
    const Index leaving = rows_in(message.out) - message.out[0].size();
    const WordWeights room{outbox.rows.resize(leaving, length), outbox.log_scales.resize(leaving)};
    Range taken;
    for (int distance = 0; distance < owned_.owners; ++distance) {
      const Range rows = message.out[distance];
      const WordWeights received = rows_of(weights, message.in[distance]);
      WordWeights weighed = received;
      if (distance > 0) {
        weighed = rows_of(room, taken = {taken.last, taken.last + rows.size()});
        parcels.emplace_back(weighed.rows.flat(), received.rows.flat(), distance);
        parcels.emplace_back(weighed.log_scales, received.log_scales, distance);
        bytes_received_ += static_cast<Index>(received.rows.bytes() + received.log_scales.bytes());
      }
      weighed.row_of_word = unused_places_.view();
      if (rows.size() > 0)
        device.topics().weigh_words(topics, all_asked.slice(rows.first, rows.size()), weighting, weighed);
    }
  };
  weigh(messages[0], outboxes_[0]);
  for (std::size_t i = 1; i <= messages.size(); ++i) {
    runtime_.collective().shift(std::exchange(parcels, {}), [&] {
      if (i < messages.size()) {
        weigh(messages[i], stages > 1 && i + 1 == messages.size() ? late_outbox_ : outboxes_[i % 2]);
      } else if (stages > 1) {
        start();
      }
    });
  }
  rows_weighed_ += all_asked.size();
}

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

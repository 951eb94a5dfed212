#include "engine/runtime/gpu_choice.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <numeric>
#include <sstream>

#include "kernels/core/error.hpp"

namespace infogeo {

std::vector<std::size_t> assign_gpus(const std::vector<std::vector<std::string>>& visible_to_rank) {
  // Those with the least choice go first.
  std::vector<std::size_t> turns(visible_to_rank.size());
  std::iota(turns.begin(), turns.end(), 0);
  std::ranges::stable_sort(turns, {}, [&](std::size_t rank) { return visible_to_rank[rank].size(); });

  std::map<std::string, int> takers;
  std::vector<std::size_t> places(turns.size());
  for (const std::size_t rank : turns) {
    const std::vector<std::string>& visible = visible_to_rank[rank];
    const auto chosen =
        std::ranges::min_element(visible, {}, [&](const std::string& gpu) { return takers[gpu]; });
    ++takers[*chosen];
    places[rank] = chosen - visible.begin();
  }
  return places;
}

std::vector<std::vector<int>> ranks_sharing_a_gpu(const std::vector<std::string>& gpu_of_rank) {
  std::map<std::string, std::vector<int>> ranks_of_gpu;
  for (int rank = 0; rank < std::ssize(gpu_of_rank); ++rank) ranks_of_gpu[gpu_of_rank[rank]].push_back(rank);
  std::vector<std::vector<int>> groups;
  for (const auto& [gpu, ranks] : ranks_of_gpu) {
    if (ranks.size() > 1) groups.push_back(ranks);
  }
  std::ranges::sort(groups);
  return groups;
}

std::unique_ptr<Gpu> open_this_ranks_gpu(const Ranks& ranks, std::optional<int> ordinal) {
  std::vector<GpuCard> cards;
  ranks.try_on_each([&] {
    cards = cuda_module().visible_gpus();
    std::erase_if(cards, [&](const GpuCard& card) { return ordinal && card.ordinal != *ordinal; });
    if (cards.empty()) throw Error("there is no GPU " + std::to_string(*ordinal));
  });

  std::string mine;
  for (const GpuCard& card : cards) mine += card.uuid + " ";
  std::vector<std::vector<std::string>> visible_to_rank;
  for (const std::string& list : ranks.from_each(mine)) {
    std::istringstream uuids(list);
    visible_to_rank.emplace_back(std::istream_iterator<std::string>(uuids),
                                 std::istream_iterator<std::string>());
  }

  std::unique_ptr<Gpu> gpu;
  ranks.try_on_each([&] { gpu = cuda_module().open(cards[assign_gpus(visible_to_rank)[ranks.rank()]]); });
  return gpu;
}

}  // namespace infogeo

#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace infogeo {

/// Returns the commonest class among the voters, or -1 if there is none. A tie goes to the lowest class code,
/// which is the label that sorts first, as in scikit-learn.
/// `voters` are places in `class_of`; a voter of -1 is skipped. `votes` is left holding the votes, sorted.
inline std::int32_t count_votes(std::span<const std::int64_t> voters,
                                const std::vector<std::int32_t>& class_of, std::vector<std::int32_t>& votes) {
  votes.clear();
  for (const std::int64_t voter : voters) {
    if (voter >= 0) votes.push_back(class_of[voter]);
  }
  std::ranges::sort(votes);
  std::int32_t winner = -1;
  std::ptrdiff_t most = 0;
  for (auto first = votes.begin(); first != votes.end();) {
    const auto last = std::upper_bound(first, votes.end(), *first);
    if (last - first > most) {
      most = last - first;
      winner = *first;
    }
    first = last;
  }
  return winner;
}

/// The outcome of a vote among each group's members.
struct GroupVotes {
  std::vector<std::int32_t> winners;  // -1 for a group in which nobody votes
  std::vector<double> shares;         // of the votes cast, those for the winner
};

/// `members` lists each group's places in `class_of`. A member whose class is -1 does not vote.
inline GroupVotes count_group_votes(const std::vector<std::vector<std::int64_t>>& members,
                                    const std::vector<std::int32_t>& class_of) {
  GroupVotes groups;
  for (std::vector<std::int32_t> votes; std::vector<std::int64_t> voters : members) {
    std::erase_if(voters, [&](std::int64_t item) { return class_of[item] < 0; });
    groups.winners.push_back(count_votes(voters, class_of, votes));
    groups.shares.push_back(static_cast<double>(std::ranges::count(votes, groups.winners.back())) /
                            static_cast<double>(votes.size()));
  }
  return groups;
}

}  // namespace infogeo

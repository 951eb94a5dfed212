#pragma once

// Latent Dirichlet allocation on documents that the caller brings, a batch at a time.

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "infogeo/communicator.hpp"
#include "infogeo/device.hpp"

namespace infogeo::topics {

/// Documents as compressed rows, on the host. Document d has the entries offsets[d] to offsets[d + 1], each a
/// word and its positive count, by rising word. Without offsets there are none.
struct Batch {
  std::span<const Index> offsets;
  std::span<const std::int32_t> words;
  std::span<const std::int32_t> counts;
};

struct LdaOptions {
  Index terms;            // V: words are 0 to V - 1
  Index total_documents;  // of all ranks, which the batches are drawn from
  Index topics = 100;
  std::optional<double> alpha = std::nullopt;  // by default 1 / topics
  double eta = 0.01;
  /// Step t, from 1, moves the topics by (tau + t)^-kappa.
  double kappa = 0.9;
  double tau = 1;
  Index seed = 0;
};

/// Stochastic variational inference (Hoffman, Blei, Wang and Paisley, 2013). Large topics are sharded over
/// the ranks by word. Every call is collective, and a rank's batch may be empty. The bits depend on a step's
/// documents, and not on their order or on which rank has which. A bad batch throws an InputError on every
/// rank, and changes nothing.
class Lda {
 public:
  /// The device must outlive it.
  Lda(Device& device, const LdaOptions& options, const Communicator& communicator = {});
  Lda(Lda&&) noexcept;
  Lda& operator=(Lda&&) noexcept;
  ~Lda();

  /// One step on all ranks' batches. It is queued on the device's stream, and the batch is free when it
  /// returns. The first step draws the random start.
  void update(const Batch& batch);
  Index steps() const;

  /// Each document's topic proportions, [documents, topics].
  std::vector<float> infer(const Batch& batch);
  /// The topics' Dirichlet parameters for the words `first` to `last`, [words, topics].
  std::vector<float> lambda(Index first, Index last) const;
  /// Goes on from the `lambda` of all words after so many steps, to its rounding.
  void restore(std::span<const float> lambda, Index steps);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace infogeo::topics

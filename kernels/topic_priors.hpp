#pragma once

// What the priors on a document's topics need beyond a fit: the sticks of the hierarchical Dirichlet process,
// and the statistics from which a Dirichlet prior is learned.

#include <cmath>

#include "kernels/core/digamma.hpp"
#include "kernels/core/view.hpp"

namespace infogeo {

/// A GPU block keeps about 4 T (260 + 2 T) bytes in shared memory, and the smallest cards give it 99 KiB.
constexpr Index max_sticks = 64;

/// The fixed-point unit of the sums that count documents rather than tokens.
constexpr float use_scale = 0x1p20F;

/// A stick gives up a topic that is this much less likely than its best.
constexpr float negligible_zeta = 1e-6F;

/// How one document breaks its sticks (Hoffman, Blei, Wang and Paisley, 2013). Its n candidate topics are the
/// largest in gamma - alpha: at least one, at most `sticks`, and the others with `least_tokens` or more.
/// There are n sticks. Stick i starts on the i-th largest topic, with that topic's tokens as its size. Repeat
///   phi[v, i]  = softmax over i of E log(stick i) + sum over c of zeta[i, c] log weight[v, c]
///   size[i]    = sum over v of count[v] phi[v, i]
///   zeta[i, c] = softmax over c of log_corpus_weights[c] + sum over v of count[v] phi[v, i] log weight[v, c]
/// and end before the last line: in the last iteration, or in one after the first in which the sum of
/// |change in size| is at most `tolerance_per_token * tokens`.
struct StickFit {
  View<const float, 2> gamma;            // [documents, K], from `infer`
  View<const float> alpha;               // [K], which that used
  View<const float> log_corpus_weights;  // [K]
  int sticks;
  float concentration;
  float least_tokens;
  int max_iterations;
  float tolerance_per_token;
};

INFOGEO_HOST_DEVICE inline float digamma_of(float x) {
  const ExpDigamma parts = exp_digamma(x);
  return logf(parts.factor) - parts.decay;
}

/// E log of the share that a stick with `size` takes of what is left, and of the share that it leaves to the
/// later sticks, which hold `later`. The last stick takes all.
struct StickBreak {
  float taken;
  float left;
};
INFOGEO_HOST_DEVICE inline StickBreak break_stick(float size, float later, float concentration) {
  const float whole = digamma_of(1 + size + concentration + later);
  return {digamma_of(1 + size) - whole, digamma_of(concentration + later) - whole};
}

/// digamma(after) - digamma(before). The large decays of small arguments cancel before the logarithm is
/// added.
INFOGEO_HOST_DEVICE inline float digamma_rise(float before, float after) {
  const ExpDigamma low = exp_digamma(before);
  const ExpDigamma high = exp_digamma(after);
  return logf(high.factor / low.factor) + (low.decay - high.decay);
}

}  // namespace infogeo

#pragma once

#include "engine/geometry/manifold.hpp"
#include "kernels/core/error.hpp"

#include <fmt/format.h>

namespace infogeo::geometry {

/// A divergence, or a distance without geodesics. It refuses all that needs them.
template <class Real>
class DistancesOnly : public Manifold<Real> {
  using In = Rows<const Real>;
  using Out = Rows<Real>;

 public:
  void judge_vectors(const RawItems<Real>& /*vectors*/) override { refuse(); }
  void geodesic(Index /*count*/, In /*from*/, In /*to*/, Real /*time*/, Out /*out*/) override { refuse(); }
  void log(Index /*count*/, In /*base*/, In /*points*/, Out /*out*/) override { refuse(); }
  void exp(Index /*count*/, In /*base*/, In /*vectors*/, Out /*out*/) override { refuse(); }
  void transport(Index /*count*/, In /*from*/, In /*to*/, In /*vectors*/, Out /*out*/) override { refuse(); }
  typename Manifold<Real>::Coordinates coordinates_at(const Real* /*base*/) override { refuse(); }
  void to_chart(Index /*count*/, In /*base*/, In /*points*/, Out /*out*/) override { refuse(); }
  void from_chart(Index /*count*/, In /*base*/, In /*steps*/, Out /*out*/) override { refuse(); }

 private:
  [[noreturn]] static void refuse() {
    throw InputError(
        fmt::format("this {} has no geodesics or means\nIt serves distances and {}. For the rest, use {}.",
                    key("metric"), key("method", "knn"), key("metric", "fisher-rao")));
  }
};

}  // namespace infogeo::geometry

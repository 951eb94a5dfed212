#include "engine/geometry/shapes/ruled_manifold.hpp"

#include <fmt/ranges.h>

#include <mutex>

#include "engine/geometry/detail/on_host.hpp"
#include "engine/io/errors.hpp"
#include "kernels/matrices/spd_rules.hpp"

namespace infogeo::geometry {

RuleSettings RuleSettings::of(const ManifoldRequest& request) {
  const Shape& shape = request.example.item_shape();
  RuleSettings settings{request.settings, shape, request.example.name(),
                        request.precision == Element::float32 ? epsilon_of<float> : epsilon_of<double>};
  settings.require(
      shape.front() <= INT32_MAX / 2 / (shape.size() == 1 ? 1 : std::max<Index>(shape.back(), 1)),
      "fewer than 2^30 numbers");
  return settings;
}

void RuleSettings::require(bool holds, const std::string& needs) const {
  if (holds) return;
  throw input_error("the items of {} have the shape ({}), but {} needs {}", name, fmt::join(shape, ", "),
                    key("on", name_of(*manifold.on)), needs);
}

void not_unique(const std::string& why) { no_result("is not unique: " + why); }

void require_tangent(double normal, const Vector& vector, const char* rule) {
  // The logarithm of a point at itself is rounding, in any direction.
  if (normal > manifold_tolerance * vector.norm() + 1e-6)
    no_result(fmt::format("does not exist: the vector is not tangent at the point\n{}", rule));
}

template <class Real>
void RuledManifold<Real>::fill(Index count, Out out, const std::function<Vector(Index)>& compute) {
  runtime_.note_host_work();
  std::mutex turn;
  Index first_failed = count;
  compute_on_host(runtime_, count, out, [&](Index item) {
    Vector row = nan_vector(out.stride);
    try {
      const Vector result = compute(item);
      if (result.size() > 0 && !result.allFinite()) no_result(DistanceTraits{}.failure);
      row.head(result.size()) = result;
    } catch (const ItemFault& fault) {
      const std::scoped_lock lock(turn);
      if (item < first_failed) failure_ = fault.explain();
      first_failed = std::min(first_failed, item);
    }
    return row;
  });
}

template <class Real>
void RuledManifold<Real>::fill_from_pairs(Index count, In from, In to, Out out, const PairRule& rule) {
  const std::vector<double> relations = relate({from, to, count});
  const Index width = std::ssize(relations) / std::max<Index>(count, 1);
  fill_from_vectors(count, from, to, sizes_.prepared, out, [&](Index item, const Vector& x, const Vector& y) {
    return rule(item, x, width == 0 ? y : joined(y, Vector::Map(&relations[item * width], width)));
  });
}

template <class Real>
void RuledManifold<Real>::fill_from_vectors(Index count, In base, In vectors, Index width, Out out,
                                            const PairRule& rule) {
  const HostRows<Real> starts(device(), base, count, sizes_.prepared);
  const HostRows<Real> others(device(), vectors, count, width);
  fill(count, out, [&](Index item) {
    const Vector x = starts[item];
    const Vector y = others[item];
    return x.allFinite() && y.allFinite() ? rule(item, x, y) : Vector();  // or it has been refused already
  });
}

template <class Real>
void RuledManifold<Real>::prepare(const RawItems<Real>& points, Out prepared) {
  const HostRows<Real> rows(device(), points.rows, points.count, sizes_.raw);
  std::vector<Status> statuses(points.count);
  compute_on_host(runtime_, points.count, prepared, [&](Index item) {
    try {
      return rules_->prepare({rows[item], 0, points.epsilon});
    } catch (const ItemFault& fault) {
      statuses[item] = fault.status;
      return nan_vector(sizes_.prepared);
    }
  });
  device().write(points.statuses, statuses.data(), statuses.size() * sizeof(Status));
}

template <class Real>
void RuledManifold<Real>::judge_vectors(const RawItems<Real>& vectors) {
  const HostRows<Real> rows(device(), vectors.rows, vectors.count, sizes_.raw);
  std::vector<Status> statuses;
  for (Index item = 0; item < vectors.count; ++item)
    statuses.push_back(rows[item].allFinite() ? Status::fine : Status::not_finite);
  device().write(vectors.statuses, statuses.data(), statuses.size() * sizeof(Status));
}

template <class Real>
std::string RuledManifold<Real>::explain(std::span<const double> item, Status /*status*/, double epsilon,
                                         bool /*is_regularised*/) const {
  try {
    const Vector values = Vector::Map(item.data(), std::ssize(item));
    Operand{values}.finite();
    if (values.cast<Real>().allFinite())
      rules_->prepare({values.cast<Real>().template cast<double>(), 0, epsilon});
  } catch (const ItemFault& fault) {
    return fault.explain();
  }
  return fmt::format("is out of range\nRescale the data, or use {}.", key("precision", "f64"));
}

template <class Real>
void RuledManifold<Real>::distances(const Pairs<Real>& pairs, Real* out) {
  runtime_.note_host_work();
  const Index row = std::max<Index>(pairs.columns, 1);
  const Index step =
      ceil_div(Index{1} << 24, row * sizes_.prepared) * row;  // relations are as large as points
  for (Index first = 0; first < pairs.count; first += step)
    measure_on_host({pairs.a.from(first / row), pairs.columns > 0 ? pairs.b : pairs.b.from(first),
                     std::min(step, pairs.count - first), pairs.columns},
                    out + first);
}

template <class Real>
void RuledManifold<Real>::measure_on_host(const Pairs<Real>& pairs, Real* out) {
  const std::vector<double> relations = relate(pairs);
  const Index width = std::ssize(relations) / pairs.count;
  const bool is_cross = pairs.columns > 0;
  const HostRows<Real> a(device(), pairs.a, is_cross ? pairs.count / pairs.columns : pairs.count,
                         sizes_.prepared);
  const HostRows<Real> b(device(), pairs.b, is_cross ? pairs.columns : pairs.count, sizes_.prepared);
  fill(pairs.count, {out, 1}, [&](Index pair) {
    const Vector x = a[is_cross ? pair / pairs.columns : pair];
    const Vector y = b[is_cross ? pair % pairs.columns : pair];
    if (!x.allFinite() || !y.allFinite()) return Vector();
    return lone(rules_->distance(x, joined(y, Vector::Map(relations.data() + pair * width, width))));
  });
}

template <class Real>
void RuledManifold<Real>::geodesic(Index count, In from, In to, Real time, Out out) {
  fill_from_pairs(count, from, to, out, [&](Index /*item*/, const Vector& x, const Vector& y) {
    return rules_->geodesic(x, y, time);
  });
}

template <class Real>
void RuledManifold<Real>::log(Index count, In base, In points, Out out) {
  fill_from_pairs(count, base, points, out, [&](Index /*item*/, const Vector& x, const Vector& y) {
    return rules_->velocity_of(x, rules_->log(x, y, true));
  });
}

template <class Real>
void RuledManifold<Real>::exp(Index count, In base, In vectors, Out out) {
  fill_from_vectors(count, base, vectors, sizes_.raw, out,
                    [&](Index /*item*/, const Vector& x, const Vector& v) {
                      return rules_->exp(x, rules_->chart_of(x, v), true);
                    });
}

template <class Real>
void RuledManifold<Real>::transport(Index count, In from, In to, In vectors, Out out) {
  const HostRows<Real> velocities(device(), vectors, count, sizes_.raw);
  fill_from_pairs(count, from, to, out, [&](Index item, const Vector& x, const Vector& y) {
    const Vector v = velocities[item];
    if (!v.allFinite()) return Vector();
    return rules_->velocity_of(y.head(sizes_.prepared), rules_->transport(x, y, rules_->chart_of(x, v)));
  });
}

template <class Real>
typename Manifold<Real>::Coordinates RuledManifold<Real>::coordinates_at(const Real* base) {
  return [this, base](Index count, In points, Out out) {
    fill_from_pairs(count, {base, 0}, points, out, [&](Index /*item*/, const Vector& x, const Vector& y) {
      return rules_->features_of(rules_->log(x, y, true));
    });
  };
}

template <class Real>
void RuledManifold<Real>::to_chart(Index count, In base, In points, Out out) {
  fill_from_pairs(count, base, points, out,
                  [&](Index /*item*/, const Vector& x, const Vector& y) { return rules_->log(x, y, false); });
}

template <class Real>
void RuledManifold<Real>::from_chart(Index count, In base, In steps, Out out) {
  fill_from_vectors(
      count, base, steps, sizes_.chart, out,
      [&](Index /*item*/, const Vector& x, const Vector& step) { return rules_->exp(x, step, false); });
}

template class RuledManifold<float>;
template class RuledManifold<double>;

}  // namespace infogeo::geometry

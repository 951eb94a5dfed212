// The formulas, for both back ends. Included after transforms_inl.hpp, where there is also a Cell: a place in
// a row, with its index(), the row's value(offset) and a table's entry of(table, offset). A neighbour outside
// the row has any value.

struct Sums {
  Number first;
  Number second;
  Number third;
};

/// How the terms of `first` combine. The others add.
enum class Merge { add, multiply, least };

template <Merge merge>
INFOGEO_FORMULA Sums no_terms() {
  if constexpr (merge == Merge::least) return {HUGE_VAL, 0, 0};
  return {merge == Merge::multiply ? 1.0 : 0.0, 0, 0};
}

template <Merge merge>
INFOGEO_FORMULA Sums merged(const Sums& a, const Sums& b) {
  Sums both{a.first + b.first, a.second + b.second, a.third + b.third};
  if constexpr (merge == Merge::multiply) both.first = a.first * b.first;
  if constexpr (merge == Merge::least) both.first = smaller(a.first, b.first);
  return both;
}

/// What a formula has unless it says otherwise. Each has `terms` of a cell of z.
struct PlainSum {
  static constexpr int sums = 1;  // how many are in use
  static constexpr Merge merge = Merge::add;
  static constexpr bool reads_point = false;  // whether it also has `point_terms` of a cell of x

  static INFOGEO_FORMULA Number value(const TestTables& /*tables*/, const Sums& sum) { return sum.first; }
};

/// Sums BBOB's penalty for leaving [-5, 5] in `second`.
struct Penalised : PlainSum {
  static constexpr int sums = 2;
  static constexpr bool reads_point = true;

  static INFOGEO_FORMULA Number penalty(const Cell& x) { return square(larger(fabs(x.value(0)) - 5, 0)); }
  static INFOGEO_FORMULA Sums point_terms(const TestTables& /*tables*/, const Cell& x) {
    return {0, penalty(x), 0};
  }
};

INFOGEO_FORMULA Number shifted(const TestTables& tables, const Cell& z, int offset = 0) {
  return tables.shift != nullptr ? z.value(offset) - z.of(tables.shift, offset) : z.value(offset);
}

INFOGEO_FORMULA Number scaled(const TestTables& tables, const Cell& z, int offset = 0) {
  const Number y = shifted(tables, z, offset);
  return tables.scale != nullptr ? y * z.of(tables.scale, offset) : y;
}

/// For terms of a coordinate and the next.
INFOGEO_FORMULA Number unless_last(const TestTables& tables, const Cell& z, Number term) {
  return select(z.index() < static_cast<double>(tables.dimension - 1), term, 0);
}

INFOGEO_FORMULA Number rastrigin_term(Number z) { return 10 * versine(z) + square(z); }

INFOGEO_FORMULA Number rosenbrock_term(const TestTables& tables, const Cell& z) {
  const Number here = scaled(tables, z);
  return 100 * square(square(here) - scaled(tables, z, 1)) + square(here - 1);
}

struct Squares : PlainSum {
  static INFOGEO_FORMULA Sums terms(const TestTables& tables, const Cell& z) {
    return {square(scaled(tables, z)), 0, 0};
  }
};

struct Rosenbrock : PlainSum {
  static INFOGEO_FORMULA Sums terms(const TestTables& tables, const Cell& z) {
    return {unless_last(tables, z, rosenbrock_term(tables, z)), 0, 0};
  }
};

struct Rastrigin : PlainSum {
  static INFOGEO_FORMULA Sums terms(const TestTables& /*tables*/, const Cell& z) {
    return {rastrigin_term(z.value(0)), 0, 0};
  }
};

struct Ackley : PlainSum {
  static constexpr int sums = 2;

  static INFOGEO_FORMULA Sums terms(const TestTables& /*tables*/, const Cell& z) {
    return {square(z.value(0)), versine(z.value(0)), 0};
  }
  static INFOGEO_FORMULA Number value(const TestTables& tables, const Sums& sum) {
    return 20 * (1 - exp(-0.2 * sqrt(sum.first * tables.inverse_dimension))) +
           std::numbers::e * (1 - exp(-tables.inverse_dimension * sum.second));
  }
};

struct Griewank : PlainSum {
  static constexpr int sums = 2;
  static constexpr Merge merge = Merge::multiply;

  static INFOGEO_FORMULA Sums terms(const TestTables& tables, const Cell& z) {
    return {1 - versine(scaled(tables, z)), square(z.value(0)), 0};
  }
  static INFOGEO_FORMULA Number value(const TestTables& /*tables*/, const Sums& sum) {
    return 1 - sum.first + sum.second / 4000;
  }
};

struct OscillatingSquares : PlainSum {
  static INFOGEO_FORMULA Sums terms(const TestTables& tables, const Cell& z) {
    return {square(z.of(tables.scale, 0) * oscillate(shifted(tables, z))), 0, 0};
  }
};

struct SkewedRastrigin : PlainSum {
  static INFOGEO_FORMULA Sums terms(const TestTables& tables, const Cell& z) {
    const Number skewed = skew(oscillate(shifted(tables, z)), 0.2 * tables.inverse_span * z.index());
    return {rastrigin_term(z.of(tables.scale, 0) * skewed), 0, 0};
  }
};

/// `extra` replaces the scale on the positive side.
struct BuecheRastrigin : PlainSum {
  static INFOGEO_FORMULA Sums terms(const TestTables& tables, const Cell& z) {
    const Number y = oscillate(shifted(tables, z));
    const Number scale = select(y > 0, z.of(tables.extra, 0), z.of(tables.scale, 0));
    return {rastrigin_term(scale * y) + 100 * Penalised::penalty(z), 0, 0};
  }
};

struct Slope : PlainSum {
  static INFOGEO_FORMULA Sums terms(const TestTables& tables, const Cell& z) {
    return {larger(scaled(tables, z), 0), 0, 0};
  }
};

struct AttractiveSector : PlainSum {
  static INFOGEO_FORMULA Sums terms(const TestTables& tables, const Cell& z) {
    const Number y = scaled(tables, z);
    return {square(select(y > 0, 100 * y, y)), 0, 0};
  }
  static INFOGEO_FORMULA Number value(const TestTables& /*tables*/, const Sums& sum) {
    return power(oscillate(sum.first), 0.9);
  }
};

/// `extra` is the first row of the first matrix, which gives one coordinate as it was before rounding.
struct StepEllipsoid : Penalised {
  static constexpr int sums = 3;

  static INFOGEO_FORMULA Sums terms(const TestTables& tables, const Cell& z) {
    return Squares::terms(tables, z);
  }
  static INFOGEO_FORMULA Sums point_terms(const TestTables& tables, const Cell& x) {
    return {0, penalty(x), x.of(tables.extra, 0) * (x.value(0) - x.of(tables.origin, 0))};
  }
  static INFOGEO_FORMULA Number value(const TestTables& /*tables*/, const Sums& sum) {
    return 0.1 * larger(sum.first, 1e-4 * fabs(sum.third)) + sum.second;
  }
};

struct SharpRidge : PlainSum {
  static constexpr int sums = 2;

  static INFOGEO_FORMULA Sums terms(const TestTables& /*tables*/, const Cell& z) {
    const Number term = square(z.value(0));
    return {select(z.index() > 0, 0, term), select(z.index() > 0, term, 0), 0};
  }
  static INFOGEO_FORMULA Number value(const TestTables& /*tables*/, const Sums& sum) {
    return sum.first + 100 * sqrt(sum.second);
  }
};

struct DifferentPowers : PlainSum {
  static INFOGEO_FORMULA Sums terms(const TestTables& tables, const Cell& z) {
    return {power(fabs(z.value(0)), 2 + 4 * tables.inverse_span * z.index()), 0, 0};
  }
  static INFOGEO_FORMULA Number value(const TestTables& /*tables*/, const Sums& sum) {
    return sqrt(sum.first);
  }
};

struct Weierstrass : Penalised {
  /// Cubing cos + i sin triples the angle, and loses no more than tripling the angle itself would.
  static INFOGEO_FORMULA Sums terms(const TestTables& /*tables*/, const Cell& z) {
    Number real = 1 - versine(z.value(0));
    Number imaginary = sine(z.value(0));
    Number sum = 0;
    double weight = 1;
    for (int k = 0; k < 12; ++k, weight /= 2) {
      sum = fma(weight, 1 - real, sum);
      const Number real_squared = square(real);
      const Number imaginary_squared = square(imaginary);
      real = real * fma(-3.0, imaginary_squared, real_squared);
      imaginary = imaginary * (3 * real_squared - imaginary_squared);
    }
    return {sum, 0, 0};
  }
  static INFOGEO_FORMULA Number value(const TestTables& tables, const Sums& sum) {
    const Number mean = sum.first * tables.inverse_dimension;
    return 10 * (mean * square(mean) + sum.second * tables.inverse_dimension);
  }
};

struct Schaffer : Penalised {
  static INFOGEO_FORMULA Sums terms(const TestTables& tables, const Cell& z) {
    const Number q = square(z.value(0)) + square(z.value(1));
    const Number ripple = square(sine(50 * turns_per_radian * power(q, 0.1)));
    return {unless_last(tables, z, sqrt(sqrt(q)) * (1 + ripple)), 0, 0};
  }
  static INFOGEO_FORMULA Number value(const TestTables& tables, const Sums& sum) {
    return square(sum.first * tables.inverse_span) + 10 * sum.second;
  }
};

struct GriewankRosenbrock : PlainSum {
  static INFOGEO_FORMULA Sums terms(const TestTables& tables, const Cell& z) {
    const Number q = rosenbrock_term(tables, z);
    return {unless_last(tables, z, q * (1.0 / 4000) + versine(q * turns_per_radian)), 0, 0};
  }
  static INFOGEO_FORMULA Number value(const TestTables& tables, const Sums& sum) {
    return 10 * tables.inverse_span * sum.first;
  }
};

/// `extra` is the conditioning, and the constant is where z sin sqrt|z| peaks, over 100.
struct Schwefel : PlainSum {
  static INFOGEO_FORMULA Sums terms(const TestTables& tables, const Cell& z) {
    const Number coupled = scaled(tables, z) + 0.25 * select(z.index() > 0, scaled(tables, z, -1), 0);
    const Number y = 100 * (z.of(tables.extra, 0) * coupled + tables.constants[0]);
    const Number depth = 418.9828872724339 - y * sine(sqrt(fabs(y)) * turns_per_radian);
    return {0.01 * (square(larger(fabs(y) - 500, 0)) + depth * tables.inverse_dimension), 0, 0};
  }
};

/// A coordinate of z, shifted, is the logarithm of 10 over one peak's height at the point.
struct Gallagher : Penalised {
  static constexpr Merge merge = Merge::least;

  static INFOGEO_FORMULA Sums terms(const TestTables& tables, const Cell& z) {
    return {shifted(tables, z), 0, 0};
  }
  static INFOGEO_FORMULA Sums point_terms(const TestTables& /*tables*/, const Cell& x) {
    return {HUGE_VAL, penalty(x), 0};
  }
  static INFOGEO_FORMULA Number value(const TestTables& /*tables*/, const Sums& sum) {
    return square(oscillate(10 - 10 * exp(0 - sum.first))) + sum.second;
  }
};

/// The product would overflow, so its logarithm is summed. The constant is its exponent.
struct Katsuura : Penalised {
  static INFOGEO_FORMULA Sums terms(const TestTables& /*tables*/, const Cell& z) {
    Number doubled = z.value(0);
    Number roughness = 0;
    double weight = 0.5;
    for (int j = 0; j < 32; ++j, weight /= 2) {
      doubled = doubled + doubled;
      roughness = fma(weight, fabs(doubled - rint(doubled)), roughness);
    }
    return {log(1 + (z.index() + 1) * roughness), 0, 0};
  }
  static INFOGEO_FORMULA Number value(const TestTables& tables, const Sums& sum) {
    return 10 * square(tables.inverse_dimension) * (exp(tables.constants[0] * sum.first) - 1) + sum.second;
  }
};

/// `extra` mirrors and doubles the point. The constants are the second funnel's steepness, and its offset
/// from the first.
struct Lunacek : Penalised {
  static constexpr int sums = 3;

  static INFOGEO_FORMULA Sums terms(const TestTables& /*tables*/, const Cell& z) {
    return {10 * versine(z.value(0)), 0, 0};
  }
  static INFOGEO_FORMULA Sums point_terms(const TestTables& tables, const Cell& x) {
    const Number y = x.of(tables.extra, 0) * (x.value(0) - x.of(tables.origin, 0));
    return {1e4 * penalty(x), square(y), 1 + tables.constants[0] * square(y - tables.constants[1])};
  }
  static INFOGEO_FORMULA Number value(const TestTables& /*tables*/, const Sums& sum) {
    return sum.first + smaller(sum.second, sum.third);
  }
};

/// `Kernels::of<F>()` for the formula's struct F.
template <class Kernels>
auto kernels_for(Formula formula) {
  switch (formula) {
    case Formula::rosenbrock:
      return Kernels::template of<Rosenbrock>();
    case Formula::rastrigin:
      return Kernels::template of<Rastrigin>();
    case Formula::ackley:
      return Kernels::template of<Ackley>();
    case Formula::griewank:
      return Kernels::template of<Griewank>();
    case Formula::oscillating_squares:
      return Kernels::template of<OscillatingSquares>();
    case Formula::skewed_rastrigin:
      return Kernels::template of<SkewedRastrigin>();
    case Formula::bueche_rastrigin:
      return Kernels::template of<BuecheRastrigin>();
    case Formula::slope:
      return Kernels::template of<Slope>();
    case Formula::attractive_sector:
      return Kernels::template of<AttractiveSector>();
    case Formula::step_ellipsoid:
      return Kernels::template of<StepEllipsoid>();
    case Formula::sharp_ridge:
      return Kernels::template of<SharpRidge>();
    case Formula::different_powers:
      return Kernels::template of<DifferentPowers>();
    case Formula::weierstrass:
      return Kernels::template of<Weierstrass>();
    case Formula::schaffer:
      return Kernels::template of<Schaffer>();
    case Formula::griewank_rosenbrock:
      return Kernels::template of<GriewankRosenbrock>();
    case Formula::schwefel:
      return Kernels::template of<Schwefel>();
    case Formula::gallagher:
      return Kernels::template of<Gallagher>();
    case Formula::katsuura:
      return Kernels::template of<Katsuura>();
    case Formula::lunacek:
      return Kernels::template of<Lunacek>();
    case Formula::squares:
      break;
  }
  return Kernels::template of<Squares>();
}

#pragma once

#include "engine/data/items.hpp"
#include "engine/geometry/families/commands.hpp"
#include "engine/geometry/families/family.hpp"

namespace infogeo::geometry {

/// A family in one of its three coordinate systems.
class FamilyCoordinates {
 public:
  FamilyCoordinates(std::shared_ptr<const Family> family, std::string system)
      : family_(std::move(family)), system_(std::move(system)) {}

  /// Opens an array of parameters, or of vectors. Collective.
  static Items open(const std::string& array, const FamilyChoice& choice, bool of_vectors,
                    const ArraySettings& settings, const Ranks& ranks);
  /// Throws unless the family has parameters of that shape.
  static FamilyCoordinates of(const FamilyChoice& choice, const Items& parameters);
  /// `size` counts the categories, or a sample's dimensions.
  static FamilyCoordinates of(const FamilyChoice& choice, Index size, const std::string& source);

  const Family& family() const { return *family_; }
  FamilyCoordinates in(const std::string& system) const { return {family_, system}; }
  Shape shape() const { return system_ == "source" ? family_->stored_shape() : family_->vector_shape(); }

  /// These throw an ItemFault at a bad item.
  Vector read(const Operand& parameters) const;
  Vector read_inside(const Operand& parameters) const;
  Vector write(const Vector& point) const;

  /// The derivative of the source coordinates in these, and its inverse.
  Matrix frame(const Vector& point) const;
  Matrix coframe(const Vector& point) const;
  Matrix fisher(const Vector& point) const {
    return congruent(frame(point).transpose(), family_->metric(point));
  }
  Matrix inverse_fisher(const Vector& point) const {
    return congruent(coframe(point), inverse_of_positive(family_->metric(point)));
  }
  /// The symbols Gamma_ij,k of the alpha-connection.
  Vector connection(const Vector& point, double alpha) const;

 private:
  std::shared_ptr<const Family> family_;
  std::string system_;
};

}  // namespace infogeo::geometry

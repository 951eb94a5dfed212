#pragma once

#include "engine/networks/assembly.hpp"
#include "engine/networks/fisher.hpp"

namespace infogeo::networks {

/// An assembly on its way to a file, with its spectra and inverses. Its calls are collective.
template <class Real>
class FisherFile {
 public:
  /// Claims the output.
  FisherFile(const FisherFileSettings& settings, typename FisherAssembly<Real>::Shapes layers,
             const std::vector<std::string>& inputs, Runtime& runtime);

  FisherAssembly<Real>& assembly() { return assembly_; }
  FisherSummary finish(Index examples, const Attributes& attributes);

 private:
  void require_finite_sums() const;
  void find_spectra(MatrixSet<Real>& values) const;
  std::vector<Damping> dampings() const;
  MatrixSummary write(Hdf5File& file, Index k, const MatrixSet<Real>* spectra,
                      const MatrixSet<Real>* inverses) const;

  const FisherFileSettings& settings_;
  Runtime& runtime_;
  FisherAssembly<Real> assembly_;
  const MatrixSet<Real>& matrices_ = assembly_.matrices();
  std::optional<OutputFile> output_;  // on the root
  Stopwatch clock_;
};

}  // namespace infogeo::networks

#include "kernels/cuda/cells.cuh"
#include "kernels/cuda/device.cuh"
#include "kernels/cuda/distributions.cuh"
#include "kernels/cuda/shapes.cuh"
#include "kernels/cuda/spd.cuh"

namespace infogeo::cuda {
namespace {

/// Chooses between the fused kernels and the libraries, by the size of a matrix alone.
template <class Real>
class CudaMatrixKernels final : public MatrixKernels<Real> {
 public:
  CudaMatrixKernels(Device& device, cudaStream_t stream, LibraryKernels<Real>& library)
      : MatrixKernels<Real>(device),
        stream_(stream),
        fused_(make_fused_spd_kernels<Real>(stream)),
        library_(library),
        distributions_(make_distribution_kernels<Real>(device, stream)),
        shapes_(make_shape_kernels<Real>(device, stream)) {}

  void decompose(const SymmetricInput<Real>& input, SpectralFunction function,
                 const Spectrum<Real>& out) override {
    if (input.count > 0) for_size(input.n).decompose(input, function, out);
  }
  void factor(const SymmetricInput<Real>& input, Rows<Real> factored) override {
    if (input.count > 0) for_size(input.n).factor(input, factored);
  }
  void relate(const Pairs<Real>& pairs, int n, const Spectrum<Real>& out, Real* distances) override {
    if (pairs.count > 0) for_size(n).relate(pairs, n, out, distances);
  }
  void align(const Pairs<Real>& pairs, int n, Rows<Real> rotations, Real* distances) override {
    if (pairs.count > 0) for_size(n).align(pairs, n, rotations, distances);
  }

  void for_each_cell(Index items, const CellOperation<Real>& operation) override {
    std::visit([&](const auto& cell) { launch_cells(stream_, items, cell); }, operation);
  }

  DistributionKernels<Real>& distributions() override { return *distributions_; }
  ShapeKernels<Real>& shapes() override { return *shapes_; }

 private:
  SpdKernels<Real>& for_size(int n) const { return n <= largest_fused ? *fused_ : library_; }

  cudaStream_t stream_;
  std::unique_ptr<SpdKernels<Real>> fused_;
  SpdKernels<Real>& library_;
  std::unique_ptr<DistributionKernels<Real>> distributions_;
  std::unique_ptr<ShapeKernels<Real>> shapes_;
};

}  // namespace

template <class Real>
std::unique_ptr<MatrixKernels<Real>> make_matrix_kernels(Device& device, cudaStream_t stream,
                                                         LibraryKernels<Real>& library) {
  return std::make_unique<CudaMatrixKernels<Real>>(device, stream, library);
}

template std::unique_ptr<MatrixKernels<float>> make_matrix_kernels(Device&, cudaStream_t,
                                                                   LibraryKernels<float>&);
template std::unique_ptr<MatrixKernels<double>> make_matrix_kernels(Device&, cudaStream_t,
                                                                    LibraryKernels<double>&);

}  // namespace infogeo::cuda

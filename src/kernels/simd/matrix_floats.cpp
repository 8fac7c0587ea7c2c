#include "kernels/simd/entries.h"
#include "kernels/simd/matrix.h"

namespace nnferry::kernels::NNFERRY_ISA {

void multiply_floats(const MatrixProduct& m) { Matrix<float>::multiply(m); }

}  // namespace nnferry::kernels::NNFERRY_ISA

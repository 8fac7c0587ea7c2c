#include "kernels/simd/entries.h"
#include "kernels/simd/matrix.h"

namespace nnferry::kernels::NNFERRY_ISA {

void multiply_floats(const MatrixProduct& m) { m.fold == 1 ? Matrix<float>::multiply(m) : multiply_narrow(m); }

}  // namespace nnferry::kernels::NNFERRY_ISA

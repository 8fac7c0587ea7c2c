#include "kernels/simd/entries.h"
#include "kernels/simd/matrix.h"

namespace nnferry::kernels::NNFERRY_ISA {

void multiply_floats(const MatrixProduct& m) {
  if (m.fold == 1) return Matrix<float>::multiply(m);
  m.fold == 2 ? Matrix<float, 2>::multiply(m) : Matrix<float, 4>::multiply(m);
}

}  // namespace nnferry::kernels::NNFERRY_ISA

namespace nnferry::kernels::NNFERRY_ISA {}

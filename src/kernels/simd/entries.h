// The kernels of one instruction set, as kernels.h describes them.
#pragma once

#include "kernels/kernels.h"

namespace nnferry::kernels::NNFERRY_ISA {

void multiply_floats(const MatrixProduct& m);
void multiply_narrow(const MatrixProduct& m);
bool multiply_nonzeros(const MatrixProduct& m, int width, std::byte* scratch);
void multiply_sparse(const SparseProduct& p);
void multiply_bf16(const MatrixProduct& m);
void to_bf16(const float* in, int64_t size, uint16_t* out);
void multiply_bytes(const MatrixProduct& m);
void multiply_shorts(const MatrixProduct& m);
void to_shorts(const uint8_t* in, int64_t size, int32_t zero_point, int16_t* out);
void sum_patches(const Patches& patches, int32_t factor, int32_t* out);

void winograd_input(const WinogradInput& tile);
void winograd_output(const WinogradOutput& tile);

void depthwise(const DepthwiseRows& d);
void depthwise_bytes(const DepthwiseBytes& d);

void copy(const Rectangle& r);
void transpose(const Rectangle& r);

template <class T>
void pool(const PoolRow& p);
template <class T>
void resize(const ResizeRow& r);
template <class T>
void mix_rows(const MixRows& m);
template <class T>
void binary(const BinaryRows& b);

void recurrent_cells(const RecurrentCells& c);
void real_spectra(const RealSpectra& s);
void activate_all(const float* in, int64_t size, const Target& target);
void lookup(const uint8_t* in, int64_t size, const uint8_t* table, uint8_t* out);
void lookup_vbmi(const uint8_t* in, int64_t size, const uint8_t* table, uint8_t* out);
void dequantize(const uint8_t* in, int64_t size, uint8_t flip, float scale, float zero_point, float* out);
void quantize(const float* in, int64_t size, uint8_t flip, float scale, float zero_point, uint8_t* out);
void dequantize_shorts(const int16_t* in, int64_t size, float scale, float zero_point, float* out);
void quantize_shorts(const float* in, int64_t size, float scale, float zero_point, int16_t* out);
void flip_sign(const uint8_t* in, int64_t size, uint8_t* out);

}  // namespace nnferry::kernels::NNFERRY_ISA

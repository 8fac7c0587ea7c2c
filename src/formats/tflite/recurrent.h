// What the readers and the writers of the fused recurrent operators share.
#pragma once

#include "formats/tflite/export.h"
#include "ops/recurrent.h"

namespace nnferry::tflite {

/// By the codes of the fused activations.
inline constexpr GateFunction kGateFunctions[] = {GateFunction::clamped({}),
                                                  GateFunction::clamped(Clamp::relu()),
                                                  GateFunction::clamped({-1, 1}),
                                                  GateFunction::clamped(Clamp::relu6()),
                                                  {GateFunction::Tanh}};

/// Where an LSTM operator has the operands of one direction. The first four have one per gate, or three for peepholes.
struct LstmOperands {
  int weights, recurrent_weights, peepholes, biases, projection, projection_bias, hidden, cell;
  int norm_scales;  ///< One per gate, or kNone.
};
inline constexpr LstmOperands kLstmOperands{1, 5, 9, 12, 16, 17, 18, 19, 20};

bool write_sequence_lstm(Export& e);
bool write_sequence_rnn(Export& e);
bool write_svdf(Export& e);
/// Brings a recurrent layer into the form that its writer takes, or expands it if TFLite has no such operator.
ValueIds fit_recurrent(Rewriter& r, const Node& node);

}  // namespace nnferry::tflite

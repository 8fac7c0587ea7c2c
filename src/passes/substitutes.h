// Ops in terms of the few that even old and small runtimes have. Each of these costs time or room, so a target applies
// one only to a node that it cannot take as it is. Most need the sizes to be known.
#pragma once

#include "passes/rewriter.h"

namespace nnferry {

// Products: substitute_products.cpp.

/// Weights of 4 bits as such of 8, and quantised weights beside a float input behind a Cast.
ValueId widen_weights(Rewriter& r, const Node& node);
/// The compact weights of a recurrent layer on floats as float32.
ValueIds widen_recurrent_weights(Rewriter& r, const Node& node);
/// A convolution with "same" padding and strides longer than its window as a Pad and one without padding.
ValueId pad_apart(Rewriter& r, const Node& node);
/// The one scale of a convolution's int8 weights, repeated for each channel.
ValueId scale_each_channel(Rewriter& r, const Node& node);
/// A dense layer over any number of axes as one over two.
ValueId dense_on_matrix(Rewriter& r, const Node& node);
/// A dense layer in int16, or with a scale per channel, as a 1x1 convolution.
ValueId dense_as_convolution(Rewriter& r, const Node& node);
/// The bias of a transposed convolution in floats as an addition.
ValueId separate_bias(Rewriter& r, const Node& node);
/// A convolution over three axes as a sum of convolutions over two, one per plane of the window.
ValueId convolve_by_planes(Rewriter& r, const Node& node);
/// A MatMul of floats as a dense layer for each matrix.
ValueId matmul_by_matrices(Rewriter& r, const Node& node);

// Movement: substitute_moves.cpp.

/// An op that works along one axis or none, on a tensor of more than four, with the other axes merged.
ValueId flatten_other_axes(Rewriter& r, const Node& node);
/// A Resize as a Gather per axis, or two and their weighted sum.
ValueId resize_by_gathers(Rewriter& r, const Node& node);
/// A Gather with batch axes as one whose indices reach into their own part of the table.
ValueId gather_without_batch(Rewriter& r, const Node& node);
/// A Broadcast as a Tile or a product with ones, and a Select that broadcasts as one that does not.
ValueId expand_broadcast(Rewriter& r, const Node& node);
/// A Tile as Concats, each of which doubles an axis.
ValueId tile_by_concats(Rewriter& r, const Node& node);
/// A Concat of many parts as Concats of few.
ValueId nest_concats(Rewriter& r, const Node& node);
/// SpaceToDepth and DepthToSpace as a Transpose of four axes.
ValueId move_blocks_by_transpose(Rewriter& r, const Node& node);
/// A Loop whose number of iterations is known, and not too large, as that many copies of its body.
ValueIds unroll_loop(Rewriter& r, const Node& node);

// Arithmetic and types: substitute_arithmetic.cpp.

/// Signs, constant powers, all and any, and flooring division, negation and choice of int32.
ValueId expand_arithmetic(Rewriter& r, const Node& node);
/// The Cast of a constant as a constant.
ValueId widen_constant(Rewriter& r, const Node& node);
/// Arithmetic on int64 sizes, and positions in int64, in int32.
ValueId narrow_integers(Rewriter& r, const Node& node);
/// A quantised op, and one that moves truth values or small integers, in float32 between Casts.
ValueIds compute_in_floats(Rewriter& r, const Node& node);
/// A Cast by way of float32, of a scale of 1, or of arithmetic.
ValueId convert_by_arithmetic(Rewriter& r, const Node& node);

}  // namespace nnferry

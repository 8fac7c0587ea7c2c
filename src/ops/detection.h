// From a detector's scores to its boxes. A box is y1, x1, y2, x2. Of equal scores, the first counts as the best.
#pragma once

#include <array>

#include "ops/builder.h"

namespace nnferry {

/// Non-maximum suppression, for each class of each picture: takes boxes by falling score, and drops those whose
/// intersection over union with a taken one is above a bound. Boxes are pictures x boxes x 4, with either diagonal, and
/// scores are pictures x classes x boxes. The rest are scalars.
/// Results: int32 rows of picture, class and box; and their scores.
struct Suppress {
  /// Only scores above the least count. With a sigma above 0, a smaller overlap lowers the score.
  enum Operand { kBoxes, kScores, kMostPerClass, kMostOverlap, kLeastScore, kSigma };

  static std::string name() { return "NonMaxSuppression"; }
  static std::vector<Type> infer(const Operands& in);
  static std::vector<Tensor> results(Inputs in);
};

/// The end of a single-shot detector. Operands: offsets from the anchors (1 x anchors x 4 or more), scores (1 x anchors
/// x classes, perhaps after one for the background), and anchors (y, x, height, width).
/// Results, in float32 and padded with zeros: boxes, classes, scores, and how many there are.
struct Detect {
  std::array<float, 4> divisors;  ///< Of the offsets.
  int64_t classes, most_boxes;
  float most_overlap, least_score;  ///< That score itself counts.
  /// Either each class is suppressed alone, or each anchor has its best score and lists its best classes.
  bool per_class;
  int64_t most_per_class, classes_per_box;

  int64_t slots() const { return checked_product(most_boxes, classes_per_box); }

  static std::string name() { return "Detect"; }
  std::vector<Type> infer(const Operands& in) const;
  std::vector<Tensor> results(Inputs in) const;
};

/// Suppress for the boxes of one class: their indices, and their scores.
ValueIds suppress_one_class(Builder& b, ValueIds operands);
/// For the operators that take one class: their operands, and the rows of Suppress for the indices that they give.
ValueIds one_class_operands(Builder& b, ValueIds operands);
ValueId one_class_rows(Builder& b, ValueId indices);
/// The neighbours of a float32, which turn a bound that counts into one that does not, and back.
ValueId just_below(Builder& b, ValueId bound);
ValueId just_above(Builder& b, ValueId bound);
/// A list padded with zeros along its first axis to `count` entries, which is a scalar.
ValueId padded_to(Builder& b, ValueId list, ValueId count);

/// The best `count` boxes of each picture over all classes, after Suppress.
struct BestBoxes {
  ValueId scores, classes, boxes;  ///< pictures x count. The last two are int32 indices.
  ValueId found;                   ///< Whether there is a box in that place.
};
BestBoxes best_boxes(Builder& b, ValueId scores, const ValueIds& taken, int64_t count);

}  // namespace nnferry

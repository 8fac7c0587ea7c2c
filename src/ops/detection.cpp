#include "ops/detection.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "nnferry/cancel.h"
#include "ops/numeric.h"
#include "ops/search.h"

namespace nnferry {
namespace {

using Box = std::array<float, 4>;

float overlap(const Box& a, const Box& b) {
  const auto area = [](const Box& box) { return (box[2] - box[0]) * (box[3] - box[1]); };
  if (a[2] <= a[0] || b[2] <= b[0] || area(a) <= 0 || area(b) <= 0) return 0;
  const float shared = std::max(std::min(a[2], b[2]) - std::max(a[0], b[0]), 0.f) *
                       std::max(std::min(a[3], b[3]) - std::max(a[1], b[1]), 0.f);
  return shared / (area(a) + area(b) - shared);
}

struct Candidate {
  float score;
  int32_t index;
  uint32_t compared = 0;  ///< With so many of the taken boxes.

  bool operator<(const Candidate& other) const { return std::pair(score, other.index) < std::pair(other.score, index); }
};

struct Taken : Candidate {
  Box box;
};

struct Suppression {
  int64_t most;
  float most_overlap, least_score = 0, sigma = 0;

  /// From a heap, and with `box_of` asked late, since few of the candidates are ever looked at.
  template <class BoxOf>
  std::vector<Taken> take(std::vector<Candidate> heap, BoxOf box_of) const {
    std::vector<Taken> taken;
    std::make_heap(heap.begin(), heap.end());
    while (!heap.empty() && std::ssize(taken) < most) {
      CancelWatch::poll();
      std::pop_heap(heap.begin(), heap.end());
      Candidate& next = heap.back();
      const Box box = box_of(next.index);
      const float before = next.score;
      bool dropped = false;
      for (size_t i = taken.size(); !dropped && i-- > next.compared;) {
        const float shared = overlap(box, taken[i].box);
        if (sigma > 0) next.score *= std::exp(-0.5f / sigma * shared * shared);
        dropped = shared > most_overlap || (sigma > 0 && (next.score <= least_score || std::isnan(next.score)));
      }
      next.compared = taken.size();
      if (!dropped && next.score != before) {
        std::push_heap(heap.begin(), heap.end());
        continue;
      }
      if (!dropped) taken.push_back({next, box});
      heap.pop_back();
    }
    return taken;
  }
};

/// The four numbers from a place in a tensor, which may be quantised. Converting all of it would cost more than the
/// rest.
std::vector<double> four_at(const Tensor& tensor, int64_t first) {
  const size_t size = element_size(tensor.dtype());
  return to_vector<double>(
      Tensor(tensor.dtype(), {4}, tensor.buffer().slice(first * size, 4 * size), tensor.quantization()));
}

Tensor zeros(const Shape& shape) {
  return {DataType::Float32, shape, Buffer::zeros(element_count(shape) * sizeof(float))};
}

}  // namespace

std::vector<Type> Suppress::infer(const Operands& in) {
  const Dims &boxes = in[kBoxes].dims, &scores = in[kScores].dims;
  require(boxes.size() == 3 && scores.size() == 3 && boxes[0].may_equal(scores[0]) && boxes[1].may_equal(scores[2]) &&
              boxes[2].may_equal(4),
          "the boxes {} do not fit the scores {}", boxes, scores);
  for (int i = kBoxes; i <= kSigma; ++i) {
    if (i == kSigma && !in.has(i)) break;
    require(i <= kScores || in[i].rank() == 0, "its bounds must be scalars");
    if (in[i].dtype != (i == kMostPerClass ? DataType::Int32 : DataType::Float32))
      refuse("it is not supported on {}", in[i].dtype);
  }
  const Dim count = Dim::open();
  return {{{DataType::Int32}, {count, 3}}, {{DataType::Float32}, {count}}};
}

std::vector<Tensor> Suppress::results(Inputs in) {
  const auto number = [&](size_t operand) {
    return operand < in.size() && in[operand] ? in[operand].values<float>()[0] : 0;
  };
  const Suppression how{in[kMostPerClass].values<int32_t>()[0], number(kMostOverlap), number(kLeastScore),
                        number(kSigma)};
  const Shape& shape = in[kScores].shape();
  const float* score = in[kScores].values<float>().data();
  std::vector<int32_t> rows;
  std::vector<float> scores;
  for (int32_t picture = 0; picture < shape[0] && shape[2] > 0; ++picture) {
    const auto box_of = [&](int32_t index) {
      const float* v = &in[kBoxes].values<float>()[(picture * shape[2] + index) * 4];
      return Box{std::min(v[0], v[2]), std::min(v[1], v[3]), std::max(v[0], v[2]), std::max(v[1], v[3])};
    };
    for (int32_t label = 0; label < shape[1]; ++label) {
      std::vector<Candidate> candidates;
      for (int32_t i = 0; i < shape[2]; ++i, ++score) {
        if (*score > how.least_score) candidates.push_back({*score, i});
      }
      for (const Taken& taken : how.take(std::move(candidates), box_of)) {
        rows.insert(rows.end(), {picture, label, taken.index});
        scores.push_back(taken.score);
      }
    }
  }
  return {Tensor::of(rows, {std::ssize(scores), 3}), Tensor::of(scores)};
}

std::vector<Type> Detect::infer(const Operands& in) const {
  for (int i = 0; i < 3; ++i) expect_real({inherited(in[i]), {}});
  const Dims &offsets = in[0].dims, &scores = in[1].dims, &anchors = in[2].dims;
  require(offsets.size() == 3 && scores.size() == 3 && anchors.size() == 2 && offsets[2].value() >= 4 &&
              anchors[1] == 4 && offsets[1].may_equal(anchors[0]) && scores[1].may_equal(anchors[0]),
          "the offsets {}, scores {} and anchors {} do not fit", offsets, scores, anchors);
  if (!offsets[0].may_equal(1) || !scores[0].may_equal(1)) refuse("it takes one picture at a time");
  require(classes > 0 && (scores[2].value() == classes || scores[2].value() == classes + 1),
          "it has {} scores for {} classes", scores[2], classes);
  require(most_boxes >= 0 && classes_per_box > 0 && most_per_class > 0 && most_overlap > 0 && most_overlap <= 1,
          "its options are out of range");
  const Encoding real{DataType::Float32};
  return {{real, {1, slots(), 4}}, {real, {1, slots()}}, {real, {1, slots()}}, {real, {1}}};
}

std::vector<Tensor> Detect::results(Inputs in) const {
  const int64_t anchors = in[1].shape()[1], stride = in[1].shape()[2];
  const Numbers<float> all_scores(in[1]);
  const auto scores_of = [&](int64_t anchor) {
    return std::span(&all_scores[(anchor + 1) * stride - classes], classes);
  };
  const auto box_of = [&](int32_t index) {
    const std::vector<double> offset = four_at(in[0], index * in[0].shape()[2]),
                              anchor = four_at(in[2], index * int64_t{4});
    Box box;
    for (const int i : {0, 1}) {
      const auto centre = static_cast<float>(offset[i] / divisors[i] * anchor[i + 2] + anchor[i]);
      const auto half = static_cast<float>(0.5 * std::exp(offset[i + 2] / divisors[i + 2]) * anchor[i + 2]);
      box[i] = centre - half;
      box[i + 2] = centre + half;
    }
    return box;
  };
  const auto take = [&](int64_t most, auto score_of) {
    const Tensor all(DataType::Float32, {anchors});
    for (int64_t i = 0; float& score : all.values<float>()) score = score_of(scores_of(i++));
    // The best few anchors mostly suffice.
    for (int64_t few = std::min(anchors, 8 * std::min(most, anchors) + 64);; few = std::min(anchors, 8 * few)) {
      std::vector<Candidate> candidates;
      const std::vector<Tensor> best = TopK::results(std::array{all, Tensor::scalar(few)});
      const std::span scores = best[0].values<float>();
      for (int64_t i = 0; i < few; ++i) {
        if (scores[i] >= least_score) candidates.push_back({scores[i], best[1].values<int32_t>()[i]});
      }
      std::vector<Taken> taken = Suppression{most, most_overlap}.take(std::move(candidates), box_of);
      if (std::ssize(taken) == most || few == anchors || scores.back() < least_score) return taken;
    }
  };

  std::vector<Tensor> out{zeros({1, slots(), 4}), zeros({1, slots()}), zeros({1, slots()}), zeros({1})};
  const auto put = [&](int64_t slot, const Taken& taken, int64_t label) {
    std::ranges::copy(taken.box, &out[0].values<float>()[4 * slot]);
    out[1].values<float>()[slot] = static_cast<float>(label);
    out[2].values<float>()[slot] = scores_of(taken.index)[label];
  };
  int64_t count = 0;
  if (per_class) {
    std::vector<std::pair<Taken, int64_t>> all;
    for (int64_t label = 0; label < classes; ++label) {
      for (const Taken& taken : take(most_per_class, [&](auto scores) { return scores[label]; }))
        all.emplace_back(taken, label);
    }
    std::ranges::stable_sort(all, std::greater(), [](const auto& entry) { return entry.first.score; });
    for (; count < std::min(most_boxes, std::ssize(all)); ++count) put(count, all[count].first, all[count].second);
  } else {
    std::vector<int64_t> labels(classes);
    for (const Taken& taken : take(most_boxes, std::ranges::max)) {
      std::iota(labels.begin(), labels.end(), 0);
      std::ranges::stable_sort(labels, std::greater(), [&](int64_t label) { return scores_of(taken.index)[label]; });
      for (int64_t i = 0; i < std::min(classes_per_box, classes); ++i)
        put(count * classes_per_box + i, taken, labels[i]);
      ++count;
    }
  }
  out[3].values<float>()[0] = static_cast<float>(count);
  return out;
}

}  // namespace nnferry

#pragma once

#include "engine/selection.h"

namespace nnferry {

/// A kernel from a stretch of the input to `count` elements of the output: call(from, count, to).
template <class From, class To, class Call>
StepPtr stretch_step(const Site& site, const std::string& kernel, Call call) {
  class StretchStep : public Step {
   public:
    StretchStep(const Site& site, Call call)
        : shrinks_(site.input().count() / site.output().count()), call_(std::move(call)) {
      inputs = {site.node.inputs[0]};
      output = site.node.output();
      rows = row_count(site.output().shape());
      operations = site.input().count();
      row_size_ = site.output().count() / rows;
      keeps_rows_ = rows == row_count(site.input().shape());
    }
    std::optional<Interval> rows_needed(ValueId /*input*/, Interval rows) const override {
      return keeps_rows_ ? std::optional(rows) : std::nullopt;
    }
    void run(const Frame& frame, Interval rows, Interval /*slices*/) const override {
      const int64_t first = rows.begin * row_size_;
      call_(reinterpret_cast<const From*>(frame[inputs[0]]) + first * shrinks_, rows.size() * row_size_,
            reinterpret_cast<To*>(frame[output]) + first);
    }

   private:
    int64_t row_size_, shrinks_;
    bool keeps_rows_;
    Call call_;
  };
  auto step = std::make_unique<StretchStep>(site, std::move(call));
  step->kernel = kernel;
  return step;
}

}  // namespace nnferry

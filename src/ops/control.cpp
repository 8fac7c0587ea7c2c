// The ops of control flow: their shape rules and how they run.
#include "ops/control.h"

#include <algorithm>
#include <chrono>
#include <cstring>

#include "graph/allowance.h"
#include "nnferry/cancel.h"

namespace nnferry {
namespace {

void expect_condition(const Type& type) {
  require(type.dtype == DataType::Bool && type.rank() == 0, "its condition is {}, not a scalar bool", type);
}

bool holds(const Tensor& condition) { return *condition.buffer().data() != std::byte{0}; }

const Type& output_type(const Graph& body, size_t index) { return body.type(body.outputs[index].value); }

/// The input and the axis of it that have this size.
std::optional<std::pair<size_t, size_t>> find_size(const Graph& body, Dim size) {
  for (size_t i = 0; i < body.inputs.size(); ++i) {
    const Dims& dims = body.type(body.inputs[i].value).dims;
    if (const auto found = std::ranges::find(dims, size); found != dims.end()) return {{i, found - dims.begin()}};
  }
  return {};
}

/// When the outermost loop of this thread must have ended.
class Deadline {
 public:
  explicit Deadline(double seconds) : outermost_(end_ == kNever) {
    if (outermost_) end_ = now() + seconds;
  }
  ~Deadline() {
    if (outermost_) end_ = kNever;
  }
  static bool passed() { return now() > end_; }

 private:
  static constexpr double kNever = std::numeric_limits<double>::infinity();
  static double now() {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
  }

  static inline thread_local double end_ = kNever;
  bool outermost_;
};

/// Gathers what each iteration gives for one result.
class Stack {
 public:
  void push(const Tensor& entry) {
    if (count_++ == 0) shape_ = entry.shape();
    require(entry.shape() == shape_, "its iterations give {} and {}, which cannot be stacked", shape_, entry.shape());
    // Until they are in a Buffer. The factor is for growing the string.
    Allowance::spend(2 * std::ssize(entry.buffer().text()));
    bytes_.append(entry.buffer().text());
    if (entry.dtype() != DataType::String) return;
    Allowance::spend(int64_t{sizeof entry} + total_bytes({&entry, 1}) + entry.size() * int64_t{sizeof(std::string)});
    texts_.push_back(entry);
  }

  /// With no iteration, the sizes of an entry are those that the body's inputs tell, or 0.
  Tensor finish(const Graph& body, const Type& entry, Inputs inputs) {
    for (size_t axis = 0; count_ == 0 && axis < entry.dims.size(); ++axis) {
      const Dim size = entry.dims[axis];
      const auto place = find_size(body, size);
      shape_.push_back(size.known() ? size.value() : place ? inputs[place->first].shape()[place->second] : 0);
    }
    shape_.insert(shape_.begin(), count_);
    Allowance::count(-2 * std::ssize(bytes_));
    if (entry.dtype != DataType::String)
      return {entry.dtype, shape_, Buffer::adopt(std::move(bytes_)), entry.quantization};
    if (count_ == 1) return texts_[0].reshaped(shape_);
    std::vector<std::string> strings;
    for (const Tensor& text : texts_) strings.insert(strings.end(), text.strings().begin(), text.strings().end());
    return Tensor::of_strings(std::move(strings), shape_);
  }

 private:
  int64_t count_ = 0;
  Shape shape_;
  std::string bytes_;
  std::vector<Tensor> texts_;
};

}  // namespace

std::vector<Type> If::infer(const Operands& in) const {
  expect_condition(in[0]);
  const size_t count = bodies[0]->outputs.size();
  require(count == bodies[1]->outputs.size(), "its branches have {} and {} results", count, bodies[1]->outputs.size());
  std::vector<Type> types;
  for (size_t i = 0; i < count; ++i) {
    Type& type = types.emplace_back(output_type(*bodies[0], i));
    const Type& other = output_type(*bodies[1], i);
    if (type.encoding() != other.encoding() || type.rank() != other.rank()) {
      refuse("its branches give {} and {}, which differ in rank, type or scale", type, other);
    }
    for (int axis = 0; axis < type.rank(); ++axis) {
      if (type.dims[axis] != other.dims[axis]) type.dims[axis] = Dim::open();
    }
  }
  return types;
}

std::vector<Tensor> If::results(Inputs in) const {
  return run(in, [&](size_t body, Inputs inputs) { return evaluate(*bodies[body], inputs); });
}

std::vector<Tensor> If::run(Inputs in, const BodyRunner& run_body) {
  return run_body(holds(in[0]) ? 0 : 1, in.subspan(1));
}

std::vector<Type> Loop::infer(const Operands& in) const {
  expect_condition(in[0]);
  std::vector<Type> types;
  // The body's inputs have a symbol of their own wherever a size changes on the way.
  for (size_t i = 0; i < carried; ++i) {
    Type& type = types.emplace_back(body().type(body().inputs[i].value));
    for (int axis = 0; axis < type.rank(); ++axis) {
      Dim& size = type.dims[axis];
      if (!size.known() && size != in[static_cast<int>(i) + 1].dims.at(axis)) size = Dim::open();
    }
  }
  const Dim iterations = Dim::open();
  for (size_t i = 0; i < stacked(); ++i) {
    Type& type = types.emplace_back(output_type(body(), 1 + carried + i));
    if (type.quantization.per_channel()) ++type.quantization.axis;
    for (Dim& size : type.dims) {
      if (!size.known() && !find_size(body(), size)) size = Dim::open();
    }
    type.dims.insert(type.dims.begin(), iterations);
  }
  return types;
}

std::vector<Tensor> Loop::results(Inputs in) const {
  std::vector<Tensor> next;
  return run(
      in, [&](Inputs inputs) -> Inputs { return next = evaluate(body(), inputs); }, kDefaultSeconds);
}

std::vector<Tensor> Loop::run(Inputs in, const std::function<Inputs(Inputs)>& iterate, double seconds) const {
  const Deadline deadline(seconds);
  std::vector<Tensor> values(in.begin() + 1, in.end());
  std::vector<Stack> stacks(stacked());
  for (bool go_on = holds(in[0]); go_on;) {
    CancelWatch::poll();
    require(!Deadline::passed(), "it has looped for over {} seconds; if it does end, raise --max-loop-seconds",
            seconds);
    const Inputs next = iterate(values);
    go_on = holds(next[0]);
    for (size_t i = 0; i < carried; ++i) values[i] = next[1 + i];
    for (size_t i = 0; i < stacks.size(); ++i) stacks[i].push(next[1 + carried + i]);
  }
  values.resize(carried);
  for (size_t i = 0; i < stacks.size(); ++i) {
    values.push_back(stacks[i].finish(body(), output_type(body(), 1 + carried + i), in.subspan(1)));
  }
  return values;
}

std::vector<Type> Expect::infer(const Operands& in) {
  expect_condition(in[1]);
  return {in[0]};
}

std::vector<Tensor> Expect::results(Inputs in) const {
  require(holds(in[1]), "{}", failure);
  return {in[0]};
}

}  // namespace nnferry

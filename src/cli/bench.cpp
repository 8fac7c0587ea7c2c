#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <fstream>
#include <utility>

#include "commands.h"
#include "json.h"
#include "table.h"

namespace nnferry::cli {
namespace {

class Stopwatch {
 public:
  /// The milliseconds since the last call, or since it was made.
  double lap() {
    const Clock::time_point start = std::exchange(last_, Clock::now());
    return std::chrono::duration<double, std::milli>(last_ - start).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point last_ = Clock::now();
};

double median_of(const std::vector<double>& sorted) {
  return (sorted[(sorted.size() - 1) / 2] + sorted[sorted.size() / 2]) / 2;
}

/// Of this process. getrusage would count the parent's memory before exec too. 0 if the system does not tell.
int64_t peak_memory_bytes() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") {
  }
  int64_t kibibytes = 0;
  status >> kibibytes;
  return kibibytes << 10;
}

struct Timings {
  std::vector<std::string> input_shapes;
  double first_result = 0;
  int64_t peak_memory = 0;
  std::vector<double> sorted_runs;
  std::vector<StepProfile> steps;
  std::optional<double> new_shape;

  double median() const { return median_of(sorted_runs); }
};

/// Without its last `count` positions along the axis, if it has that axis.
Tensor shortened(const Tensor& input, int axis, int64_t count) {
  if (axis >= input.rank() || input.buffer().empty()) return input;
  Shape shape = input.shape();
  shape[axis] -= count;
  Tensor result(input.dtype(), shape, input.quantization());
  const int64_t lines = element_count({shape.begin(), shape.begin() + axis});
  const size_t from = input.buffer().size() / lines, to = result.buffer().size() / lines;
  for (int64_t i = 0; i < lines; ++i)
    std::memcpy(result.buffer().data() + i * to, input.buffer().data() + i * from, to);
  return result;
}

/// How much longer the first run at a shape takes than the second: the median over ever shorter inputs.
double time_new_shapes(const Session& session, const std::vector<Tensor>& inputs, int axis, int64_t shapes) {
  bool has_axis = false;
  for (const Tensor& input : inputs) {
    if (axis < input.rank()) shapes = std::min(shapes, input.shape()[axis] - 1);
    has_axis |= axis < input.rank();
  }
  if (!has_axis || shapes < 1)
    throw Error(fmt::format("--vary-axis {} needs inputs that are longer than 1 along that axis", axis));
  std::vector<double> extra;
  for (int64_t count = 1; count <= shapes; ++count) {
    std::vector<Tensor> shorter;
    for (const Tensor& input : inputs) shorter.push_back(shortened(input, axis, count));
    Stopwatch watch;
    session.run(shorter);
    const double first = watch.lap();
    session.run(shorter);
    extra.push_back(first - watch.lap());
  }
  std::ranges::sort(extra);
  return median_of(extra);
}

Timings measure(const Arguments& arguments) {
  Timings timings;
  Stopwatch watch;
  const Model model = arguments.load(arguments.model);
  const Session session(model, arguments.session_options());
  timings.first_result = watch.lap();

  const bool is_seeded = arguments.input_files.empty();
  const UntrustedInputs distrust(is_seeded);
  const std::vector<Tensor> inputs = is_seeded ? seeded_inputs(model) : arguments.given_inputs(model);
  for (const Tensor& input : inputs) timings.input_shapes.push_back(to_string(input.shape()));
  timings.sorted_runs.resize(arguments.runs);
  watch.lap();  // reading the inputs is no work of the model's

  session.run(inputs);
  timings.first_result += watch.lap();
  for (double& milliseconds : timings.sorted_runs) {
    session.run(inputs);
    milliseconds = watch.lap();
  }
  timings.peak_memory = peak_memory_bytes();
  std::ranges::sort(timings.sorted_runs);
  if (arguments.profile || !arguments.report.empty()) timings.steps = session.profile(inputs, arguments.runs);
  if (!arguments.report.empty()) write_report(arguments.report, model, timings.steps);
  if (arguments.vary_axis) timings.new_shape = time_new_shapes(session, inputs, *arguments.vary_axis, arguments.runs);
  return timings;
}

double giga_per_second(int64_t count, double milliseconds) {
  return milliseconds > 0 ? static_cast<double>(count) / milliseconds * 1e-6 : 0;
}

void print_as_json(const Timings& timings) {
  Json report{{"median_ms", timings.median()},         {"first_result_ms", timings.first_result},
              {"min_ms", timings.sorted_runs.front()}, {"max_ms", timings.sorted_runs.back()},
              {"runs", timings.sorted_runs.size()},    {"instruction_set", instruction_set()},
              {"input_shapes", timings.input_shapes},  {"peak_memory_bytes", timings.peak_memory}};
  if (timings.new_shape) report["new_shape_ms"] = *timings.new_shape;
  for (const StepProfile& step : timings.steps) {
    report["steps"].push_back({{"name", step.name},
                               {"kernel", step.kernel},
                               {"output", step.output},
                               {"ms", step.milliseconds},
                               {"operations", step.operations},
                               {"bytes", step.bytes}});
  }
  print_json(report);
}

void print_steps(const std::vector<StepProfile>& steps) {
  double total = 0;
  for (const StepProfile& step : steps) total += step.milliseconds;
  std::vector<Row> rows{{"ms", "share", "GFLOP/s", "GB/s", "kernel", "output", "step"}};
  for (const StepProfile& step : steps) {
    rows.push_back({fmt::format("{:.4f}", step.milliseconds),
                    fmt::format("{:.1f}%", total > 0 ? 100 * step.milliseconds / total : 0),
                    fmt::format("{:.1f}", giga_per_second(step.operations, step.milliseconds)),
                    fmt::format("{:.1f}", giga_per_second(step.bytes, step.milliseconds)), step.kernel,
                    to_string(step.output), step.name});
  }
  rows.push_back({fmt::format("{:.4f}", total), "", "", "", fmt::format("{} steps", steps.size())});
  print_table(rows, "rrrrlll");
}

}  // namespace

Status bench(const Arguments& arguments) {
  const Timings timings = measure(arguments);
  if (arguments.json) {
    print_as_json(timings);
    return Status::Done;
  }
  if (arguments.profile) print_steps(timings.steps);
  fmt::print("median {:.3f} ms over {} runs (from {:.3f} to {:.3f}), first result after {:.1f} ms\n", timings.median(),
             arguments.runs, timings.sorted_runs.front(), timings.sorted_runs.back(), timings.first_result);
  if (timings.new_shape) fmt::print("a new shape adds {:.3f} ms\n", *timings.new_shape);
  fmt::print("inputs {}; instruction set {}\n", fmt::join(timings.input_shapes, ", "), instruction_set());
  return Status::Done;
}

}  // namespace nnferry::cli

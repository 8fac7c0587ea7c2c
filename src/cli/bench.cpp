#include <fmt/format.h>

#include <algorithm>
#include <chrono>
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

struct Timings {
  std::vector<std::string> input_shapes;
  double first_result = 0;
  std::vector<double> sorted_runs;
  std::vector<StepProfile> steps;

  double median() const {
    return (sorted_runs[(sorted_runs.size() - 1) / 2] + sorted_runs[sorted_runs.size() / 2]) / 2;
  }
};

Timings measure(const Arguments& arguments) {
  Timings timings;
  Stopwatch watch;
  const Model model = arguments.load(arguments.model);
  const Session session(model, arguments.session_options());
  timings.first_result = watch.lap();

  const std::vector<Tensor> inputs =
      arguments.input_files.empty() ? seeded_inputs(model) : arguments.given_inputs(model);
  for (const Tensor& input : inputs) timings.input_shapes.push_back(to_string(input.shape()));
  timings.sorted_runs.resize(arguments.runs);
  watch.lap();  // reading the inputs is no work of the model's

  session.run(inputs);
  timings.first_result += watch.lap();
  for (double& milliseconds : timings.sorted_runs) {
    session.run(inputs);
    milliseconds = watch.lap();
  }
  std::ranges::sort(timings.sorted_runs);
  if (arguments.profile) timings.steps = session.profile(inputs, arguments.runs);
  return timings;
}

double giga_per_second(int64_t count, double milliseconds) {
  return milliseconds > 0 ? static_cast<double>(count) / milliseconds * 1e-6 : 0;
}

void print_as_json(const Timings& timings) {
  Json report{{"median_ms", timings.median()},         {"first_result_ms", timings.first_result},
              {"min_ms", timings.sorted_runs.front()}, {"max_ms", timings.sorted_runs.back()},
              {"runs", timings.sorted_runs.size()},    {"instruction_set", instruction_set()},
              {"input_shapes", timings.input_shapes}};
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
  fmt::print("inputs {}; instruction set {}\n", fmt::join(timings.input_shapes, ", "), instruction_set());
  return Status::Done;
}

}  // namespace nnferry::cli

// The kinds of report: what each plots, and what it says first.
#include "nnferry/report.h"

#include <algorithm>

#include "api/model_impl.h"
#include "report/page.h"
#include "trace/side.h"

namespace nnferry {
namespace {

using report::Page;
using report::Series;
using report::Table;
using report::View;

std::string percent(double share) { return message("{:.3g}%", 100 * share); }

View view_of(const Model& model, const Comparison& comparison, bool is_first) {
  Series own{"Own error", "What each layer adds, given the same operands on both sides", Series::Unit::Ratio};
  Series all{"Total error", "How far apart the tensors are as each side runs by itself", Series::Unit::Ratio};
  // A model that was made from another has only the names of its operators.
  trace::NodeFinder finder(model.impl().file.graph);
  for (const LayerDifference& layer : comparison.layers) {
    const GraphSite &site = is_first ? layer.first : layer.second, &other = is_first ? layer.second : layer.first;
    const std::string note = message("against {}, matched by {}; cosine {:.6f}",
                                     other.tensor.empty() ? "a step inside " + other.node_name : other.tensor,
                                     layer.matched_by_name ? "name" : "shape and value", layer.cosine);
    const int node = site.node >= 0 ? site.node : finder.next(site.node_name);
    own.points.push_back({node, layer.own_error, site.node_name, note, layer.parts, other.node});
    all.points.push_back({node, layer.error, site.node_name, "", layer.parts, other.node});
  }
  View view{&model, {own, all}};
  if (const std::optional<Parting>& parting = comparison.parting) {
    view.culprit = (is_first ? parting->first : parting->second).node;
    for (const GraphSite& site : is_first ? parting->first_suspects : parting->second_suspects)
      view.suspects.push_back(site.node);
  }
  return view;
}

Page page_of(std::vector<View> views, const Comparison& comparison) {
  Page page{.views = std::move(views), .finding = describe_parting(comparison)};
  page.first_shown = page.views.size() - 1;
  if (comparison.differs() || comparison.not_verified.empty()) {
    page.tone = comparison.differs() ? Page::Tone::Bad : Page::Tone::Good;
    page.verdict = message("{} on {}", comparison.differs() ? "Different" : "Alike", join(comparison.trials, " and "));
  } else {
    page.verdict = "Not verified";
    page.finding = comparison.not_verified;
  }
  Table outputs{"Outputs", {{"", "error", "allowed", "cosine", "top-1"}}};
  for (const Difference& apart : comparison.outputs) {
    outputs.rows.push_back({apart.output, message("{:.2g}", apart.error), message("{:.2g}", apart.bound),
                            apart.cosine ? message("{:.4f}", *apart.cosine) : "",
                            apart.top1_agreement ? percent(*apart.top1_agreement) : ""});
  }
  if (!comparison.outputs.empty()) page.tables = {outputs};
  return page;
}

View view_of(const Model& model, const QuantizationReport& quantization) {
  Series share{"Share of the error", "How much of the outputs' squared error each layer's rounding causes",
               Series::Unit::Share};
  Series all{"Total error", "How far each layer's result is from the float model's", Series::Unit::Ratio};
  trace::NodeFinder finder(model.impl().file.graph);
  for (const LayerError& layer : quantization.layers) {
    const int node = finder.next(layer.name);
    share.points.push_back({node, layer.share, layer.name, message("{} in {}", layer.op, layer.precision)});
    all.points.push_back({node, layer.error, layer.name});
  }
  return {&model, {share, all}};
}

}  // namespace

void write_report(const std::filesystem::path& page, const Model& model) { report::write({{{&model}}}, page); }

void write_report(const std::filesystem::path& page, const Model& model, const std::vector<StepProfile>& steps) {
  Series time{"Time", "The median time of each step, which may do the work of several operators",
              Series::Unit::Milliseconds};
  Series rate{"Arithmetic rate", "A multiply-add counts as two", Series::Unit::GigaFlops};
  trace::NodeFinder finder(model.impl().file.graph);
  double total = 0;
  std::map<std::string, double> by_kernel;
  for (const StepProfile& step : steps) {
    const int node = finder.next(step.name);
    time.points.push_back({node, step.milliseconds, step.name, step.kernel});
    if (step.operations > 0 && step.milliseconds > 0) {
      rate.points.push_back({node, static_cast<double>(step.operations) / step.milliseconds * 1e-6, step.name});
    }
    total += step.milliseconds;
    by_kernel[step.kernel] += step.milliseconds;
  }
  std::vector<std::pair<std::string, double>> slowest(by_kernel.begin(), by_kernel.end());
  std::ranges::stable_sort(slowest, std::greater(), &std::pair<std::string, double>::second);
  Table kernels{"Kernels", {{"", "ms", "share"}}};
  for (const auto& [kernel, milliseconds] : slowest) {
    kernels.rows.push_back({kernel, message("{:.3f}", milliseconds), percent(total > 0 ? milliseconds / total : 0)});
  }
  const std::string verdict = message("{:.3g} ms in {} steps, on {}", total, steps.size(), instruction_set());
  report::write({.views = {{&model, {time, rate}}}, .verdict = verdict, .tables = {kernels}}, page);
}

void write_report(const std::filesystem::path& page, const Model& first, const Model& second,
                  const Comparison& comparison) {
  report::write(page_of({view_of(first, comparison, true), view_of(second, comparison, false)}, comparison), page);
}

void write_report(const std::filesystem::path& page, const Model& model, const Comparison& comparison) {
  report::write(page_of({view_of(model, comparison, true)}, comparison), page);
}

void write_report(const std::filesystem::path& page, const Model& source, const Model* written,
                  const QuantizationReport& quantization) {
  Page content{.views = {view_of(source, quantization)}, .finding = join(quantization.notes, "\n")};
  if (written != nullptr) content.views.push_back(view_of(*written, quantization));
  content.first_shown = content.views.size() - 1;
  content.tone = written != nullptr ? Page::Tone::Plain : Page::Tone::Bad;
  Table outputs{"Outputs", {{"", "error", "worst part", "its error"}}};
  double worst = 0;
  for (const OutputError& output : quantization.outputs) {
    outputs.rows.push_back(
        {output.output, percent(output.error), output.part, output.part.empty() ? "" : percent(output.part_error)});
    worst = std::max({worst, output.error, output.part_error});
  }
  content.verdict =
      message("{} with an error of {}{}", quantization.kind, percent(worst), written != nullptr ? "" : ", not written");
  content.tables = {outputs};
  report::write(content, page);
}

}  // namespace nnferry

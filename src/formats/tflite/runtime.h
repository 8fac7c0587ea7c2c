// What the releases of TFLite, and TFLite Micro, can run.
#pragma once

#include "formats/format.h"

namespace nnferry::tflite {

/// 100 times the major number, plus the minor one: 203 is 2.3.
using Release = int;
inline constexpr Release kOldestRelease = 113, kNewestRelease = 221;
/// For what no release up to the newest has.
inline constexpr Release kLater = kNewestRelease + 1;
/// Whose files may keep their weights behind the flatbuffer, and so be larger than 2 GiB.
inline constexpr Release kFirstWithOutsideBuffers = 214;
std::string release_name(Release release);

/// A Foreign node and its tensors. The node may be from a bad file: what it lacks has an unknown type.
class Operation {
 public:
  Operation(const Graph& graph, const Node& node) : graph_(graph), node_(node) {}

  const Foreign& op() const { return *node_.op.as<Foreign>(); }
  size_t input_count() const { return node_.inputs.size(); }
  bool has_input(size_t index) const { return node_.input(index) != kNone; }
  bool is_constant(size_t index) const { return has_input(index) && graph_.values[node_.inputs[index]].constant; }
  const Type& input(size_t index = 0) const { return type(node_.input(index)); }
  const Type& output() const { return type(node_.outputs.empty() ? kNone : node_.output()); }
  /// The types of all its inputs and outputs.
  std::vector<const Type*> tensors() const;
  /// An integer or a flag. It is 0 if the operator has no such option.
  int64_t option(std::string_view name) const;

  /// The greatest among its tensors.
  int rank() const;
  bool broadcasts() const { return input(0).shape() != input(1).shape(); }
  bool rescales() const { return input().quantized() && input().encoding() != output().encoding(); }
  bool dilates() const { return option("dilation_h_factor") > 1 || option("dilation_w_factor") > 1; }
  /// Whether it has float inputs and 8-bit weights.
  bool is_hybrid() const { return input().dtype == nnferry::DataType::Float32 && input(1).quantized(); }
  /// Whether its fused activation cuts off what the result could hold.
  bool clamps() const;

 private:
  const Type& type(ValueId id) const;

  const Graph& graph_;
  const Node& node_;
};

/// Something about an operation that older releases lack.
struct Need {
  std::string what;  ///< Such as "CONV_2D version 6".
  Release since;
  bool is_silent = false;  ///< Older releases run it, and compute something else.
};
/// All that goes beyond the oldest release.
std::vector<Need> needs_of(const Operation& operation);
Need need_of_version(const std::string& operator_name, int version);

/// Why TFLite Micro's reference kernels would not compute an operation, or nothing.
std::string micro_obstacle(const Operation& operation);

/// The runtime that a file is written for.
struct Runtime {
  /// Whatever reads the format, as the latest LiteRT does.
  Runtime() = default;
  /// From "tflite:2.3" or "tflite-micro". Throws Error for other words, but takes none.
  explicit Runtime(std::string_view word);

  bool is_micro = false;
  std::optional<Release> release;

  bool is_limited() const { return is_micro || release; }
  bool is_before(Release other) const { return release && *release < other; }
  std::string name() const;
  /// Why it would reject the operation or compute something else, or nothing.
  std::string obstacle(const Operation& operation) const;
};

/// What `inspect` says of releases. `needs` are those of the file as a whole.
Facts release_facts(const Graph& graph, std::vector<Need> needs);

/// The size of the arena in which TFLite Micro runs a decoded file. Not known if that has custom operators.
std::optional<int64_t> micro_arena_bytes(const Graph& graph);

}  // namespace nnferry::tflite

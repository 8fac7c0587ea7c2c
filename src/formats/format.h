// What the rest of the library knows of a file format.
//
//   file <-codec-> graph of Foreign nodes <-operator table-> graph of core ops
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "graph/foreign.h"
#include "graph/graph.h"
#include "nnferry/facts.h"

namespace nnferry {

class Import;

/// What a file says about feeding one of its inputs, or reading one of its outputs.
struct UsageHints {
  std::vector<float> mean, deviation;  ///< Both or neither: a pixel from 0 to 255 becomes (pixel - mean) / deviation.
  Buffer labels;                       ///< Text, with a line per class.
  int sample_rate = 0;                 ///< In hertz, or 0 if it is not stated.
};

/// Receives the bytes of a file, in order.
using Sink = std::function<void(std::string_view)>;

/// What the user asks of a file, beyond its format. See ConvertOptions.
struct WriteOptions {
  std::optional<int> opset;
  bool external_data = false;
  /// Starts a further file in the model's folder, and gives its name. Null for a model in memory.
  std::function<std::pair<std::string, Sink>()> open_data_file;
  std::string runtime = {};
  /// Gets a line for each kind of rewrite that the runtime made necessary. May be null.
  std::vector<std::string>* fitted = nullptr;
};

/// The content of a model file.
struct ModelFile {
  /// Values have the names that users know, and their types as far as the file states them.
  Graph graph;
  std::string signature;                      ///< The key under which the file has this graph, if any.
  std::vector<std::string> other_signatures;  ///< Keys of the graphs that were not read.
  /// What the file holds besides the graph. It is carried into a file of the same format only.
  std::map<std::string, Buffer> metadata, attachments;
  std::map<std::string, UsageHints> hints;  ///< By the name of a value. Read from the metadata, and never written.
  /// By the name of an input or output: what the file calls each of its sizes, or nothing.
  std::map<std::string, std::vector<std::string>> size_names;
  WriteOptions writing;

  /// What else `inspect` shows: of the file, and of its inputs and outputs by their names. Never written.
  Facts facts;
  std::map<std::string, Facts> port_facts;
  /// For a file that lists its operators but not the edges between them. Otherwise the graph's nodes are counted.
  std::optional<std::map<std::string, int>> operator_counts;
  /// Why no part of the model can be run or converted, and what to do instead. Else empty.
  std::string obstacle;
};

/// Translates one foreign node into core ops. Returns its results, of which the last ones may be left out.
using Reader = std::function<ValueIds(Import&)>;

/// A row of a format's operator table, for `nnferry operators` and the docs.
struct OperatorSupport {
  std::string name;
  bool read = false, written = false;
  std::string signature = {};  ///< Inputs, outputs and attribute defaults, where the format has such a thing.
};

class Format {
 public:
  virtual ~Format() = default;

  virtual std::string name() const = 0;
  /// By a quick look at the bytes. A damaged file should still be recognised, so that `read` can say what is wrong.
  virtual bool recognises(const Buffer& bytes) const = 0;
  /// Gives a graph of Foreign nodes. An empty signature means the default one. Constants may be views of `bytes`.
  virtual ModelFile read(const Buffer& bytes, const std::string& signature) const = 0;
  /// The same for a file in `folder`, where a format may keep further files.
  virtual ModelFile read_in(const std::filesystem::path& /*folder*/, const Buffer& bytes,
                            const std::string& signature) const {
    return read(bytes, signature);
  }
  /// The value that a user means by a name, or kNone.
  virtual ValueId find_value(const Graph& graph, std::string_view name) const;
  /// The graph to lower in place of a pruned one, if that needs work first. Inputs and outputs keep their values.
  virtual std::optional<Graph> prepared(const Graph& /*graph*/) const { return {}; }
  /// Whether its files state the scales of quantised inputs and outputs. Otherwise those are bare integers.
  virtual bool states_scales() const { return true; }
  /// Replaces each fused node whose steps can be guessed by plain nodes, and returns a line per guess.
  virtual std::vector<std::string> guess_fused(Graph& /*graph*/) const { return {}; }
  /// Null for an operator that is not supported.
  virtual const Reader* reader(std::string_view operator_name) const = 0;
  virtual std::vector<OperatorSupport> operators() const = 0;

  /// The extension that picks this format as a target, or nothing if it cannot be written.
  virtual std::string extension() const { return ""; }
  /// Whether `write` takes a graph with state.
  virtual bool holds_state() const { return false; }
  /// Writes a file whose graph is of core ops, simplified already. Throws Unsupported, before the first byte, with a
  /// list of all that the format cannot express.
  virtual void write(ModelFile file, const Sink& sink) const;
  /// Whether `write` can give back an operator of this format's that nothing here computes: see ops/carried.h.
  virtual bool carries(const Foreign& /*op*/) const { return false; }
  /// Whether there is `write_signatures`.
  virtual bool holds_signatures() const { return false; }
  /// Writes several graphs as one file, with the metadata of the first. Variables of one name are one.
  virtual void write_signatures(std::vector<ModelFile> signatures, const Sink& sink) const;
};

}  // namespace nnferry

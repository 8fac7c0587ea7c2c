// What a node does. Any struct with a name can be an op, so there is no central list to extend.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "graph/region.h"
#include "graph/value.h"

namespace nnferry {

/// The operands of a node, as its shape rule sees them. An optional operand may be absent.
class Operands {
 public:
  explicit Operands(std::vector<const Value*> values) : values_(std::move(values)) {}

  int size() const { return static_cast<int>(values_.size()); }
  bool has(int index) const { return index < size() && values_[index] != nullptr; }
  const Value& value(int index) const {
    require(has(index), "input {} is missing", index);
    return *values_[index];
  }
  const Type& operator[](int index) const { return value(index).type; }

 private:
  std::vector<const Value*> values_;
};

/// The operands of a node, as its evaluation sees them. An absent one is an empty Tensor.
using Inputs = std::span<const Tensor>;

struct Graph;
/// The body of a loop, a branch or a function. It is closed: all that it reads is a constant or one of its inputs.
using Subgraph = std::shared_ptr<const Graph>;

/// A core op is a struct with its fields and these members:
///
///   std::string name() const;
///   Type infer(const Operands&) const;                  checks the operands and gives the result's type
///   void evaluate(Inputs, const Tensor& out) const;     fills in the result, trusting `infer`
///
/// One that only moves elements has, in place of `evaluate`,
///
///   std::vector<Region> regions(const Operands&, const Shape& out) const;
///
/// and one whose result is the bytes of its first operand has neither, but `static constexpr bool kIsView`.
/// One with several results, or whose results have sizes that only its evaluation finds out, has in place of both
///
///   std::vector<Type> infer(const Operands&) const;
///   std::vector<Tensor> results(Inputs) const;
///
/// Every op has at least one operand. Further members are optional:
///
///   std::vector<Subgraph> bodies;         passes rewrite these too
///   static constexpr bool kIsRandom;      it is never folded
///   static constexpr bool kReadsStrings;  without this, an op that admits strings is evaluated on int64 codes for
///                                         them, equal codes for equal strings, and so can move and compare them
class Op {
 public:
  template <class T>
  Op(T op) : model_(std::make_shared<Model<T>>(std::move(op))) {}  // NOLINT(google-explicit-constructor)

  template <class T>
  const T* as() const {
    return model_->tag == &kTag<T> ? &static_cast<const Model<T>&>(*model_).op : nullptr;
  }
  template <class... T>
  bool is() const {
    return ((as<T>() != nullptr) || ...);
  }

  std::string name() const { return model_->name(); }
  Type infer(const Operands& in) const;
  std::vector<Type> infer_all(const Operands& in) const { return model_->infer(in); }
  bool is_view() const { return model_->is_view; }
  bool is_random() const { return model_->is_random; }
  bool returns_results() const { return model_->returns_results; }
  std::span<const Subgraph> bodies() const { return model_->bodies(); }
  /// The same op with bodies that compute the same.
  Op with_bodies(std::vector<Subgraph> bodies) const { return model_->with_bodies(std::move(bodies)); }
  bool moves_elements() const { return model_->moves_elements; }
  /// Merged regions, for an op that moves elements and operands whose shapes and parameters are known.
  std::vector<Region> regions(const Operands& in, const Shape& out) const;
  /// The plain evaluation: constant folder, fallback of the engine, and oracle of its kernels.
  /// The result has the given encoding, which defaults to what the shape rule says.
  Tensor evaluate(Inputs inputs, const std::optional<Encoding>& encoding = {}) const;
  std::vector<Tensor> evaluate_all(Inputs inputs, const std::optional<Encoding>& encoding = {}) const;

 private:
  template <class T>
  static constexpr char kTag = 0;

  struct Interface {
    const char* tag = nullptr;
    bool is_view = false, moves_elements = false, returns_results = false, is_random = false, reads_strings = false;

    virtual ~Interface() = default;
    virtual std::string name() const = 0;
    virtual std::vector<Type> infer(const Operands& in) const = 0;
    virtual std::vector<Region> regions(const Operands& in, const Shape& out) const = 0;
    virtual void evaluate(Inputs in, const Tensor& out) const = 0;
    virtual std::vector<Tensor> results(Inputs in) const = 0;
    virtual std::span<const Subgraph> bodies() const = 0;
    virtual Op with_bodies(std::vector<Subgraph> bodies) const = 0;
  };

  template <class T>
  struct Model final : Interface {
    T op;

    explicit Model(T fields) : op(std::move(fields)) {
      tag = &kTag<T>;
      is_view = requires { T::kIsView; };
      moves_elements = requires { &T::regions; };
      returns_results = requires { &T::results; };
      is_random = requires { T::kIsRandom; };
      reads_strings = requires { T::kReadsStrings; };
    }
    std::string name() const override { return op.name(); }
    std::vector<Type> infer(const Operands& in) const override { return {op.infer(in)}; }
    std::vector<Region> regions(const Operands& in, const Shape& out) const override {
      if constexpr (requires { &T::regions; }) return op.regions(in, out);
      return {};
    }
    void evaluate(Inputs in, const Tensor& out) const override {
      if constexpr (requires { &T::evaluate; }) op.evaluate(in, out);
    }
    std::vector<Tensor> results(Inputs in) const override {
      if constexpr (requires { &T::results; }) return op.results(in);
      return {};
    }
    std::span<const Subgraph> bodies() const override {
      if constexpr (requires { &T::bodies; }) return op.bodies;
      return {};
    }
    Op with_bodies([[maybe_unused]] std::vector<Subgraph> bodies) const override {
      T changed = op;
      if constexpr (requires { &T::bodies; }) changed.bodies = std::move(bodies);
      return changed;
    }
  };

  Tensor filled(Inputs inputs, const Operands& operands, const Type& type) const;

  std::shared_ptr<const Interface> model_;
};

}  // namespace nnferry

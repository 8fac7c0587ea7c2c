#include "formats/ascend/table.h"

#include <algorithm>

#include "formats/ascend/layout.h"

namespace nnferry::ascend {
namespace {

/// The attributes of compiled nodes may have been rewritten for a device. Most such cases show in the shapes.
void expect_stated_shapes(const Import& n, const ValueIds& results) {
  for (size_t i = 0; i < std::min(results.size(), n.output_count()); ++i) {
    const Type &stated = n.declared(i), &got = n.b.type(results[i]);
    if (stated.rank() > 0 && !std::ranges::equal(stated.dims, got.dims, &Dim::may_equal))
      refuse("by its attributes it gives {}, but the file says {}", got.dims, stated.dims);
  }
}

Table table_of(const std::vector<Rows>& families) {
  Table table;
  for (const Rows& rows : families) {
    for (const Row& row : rows) table.emplace(row.name, row);
  }
  return table;
}

double number(Import& n, std::string_view name) {
  const Attribute& value = n.op().attributes.find(name)->second;
  if (std::holds_alternative<bool>(value)) return n.get<bool>(name) ? 1 : 0;
  return std::holds_alternative<float>(value) ? n.get<float>(name) : static_cast<double>(n.get<int64_t>(name));
}

/// Kirin has these as Ascend does, but for attributes that its converter puts on any op.
Rows borrowed_by_kirin() {
  Rows rows;
  for (const char* name :
       {"Add",     "Sub",     "Mul",     "RealDiv",   "Maximum", "Minimum",   "Neg",         "Exp",     "Log",
        "Sqrt",    "Rsqrt",   "Square",  "Floor",     "Ceil",    "HardSwish", "ClipByValue", "ConcatD", "SplitD",
        "Eltwise", "Reshape", "Flatten", "FlattenV2", "Const",   "Data",      "NetOutput"}) {
    const Reader& read = ascend_table().at(name).read;
    rows.emplace_back(name, Reader([&read](Import& n) {
                        n.ignore("format");
                        expect(n, "alpha", 1);
                        expect(n, "beta", 0);
                        return read(n);
                      }));
  }
  return rows;
}

}  // namespace

Row::Row(std::string name, Reader read)
    : name(std::move(name)), read([read = std::move(read)](Import& n) {
        ValueIds results = read(n);
        if (n.has(kNarrowed)) expect_stated_shapes(n, results);
        for (const auto& [key, value] : n.op().attributes) {
          if (key.starts_with('_')) n.ignore(key);
        }
        return results;
      }) {}

Row::Row(std::string name, const Translation& read, std::optional<Op> same_as)
    : Row(std::move(name), Reader([read](Import& n) { return ValueIds{read(n)}; })) {
  this->same_as = std::move(same_as);
}

const Table& ascend_table() {
  static const Table table = table_of({elementwise_rows(), movement_rows(), network_rows()});
  return table;
}

const Table& kirin_table() {
  static const Table table = table_of({kirin_rows(), borrowed_by_kirin()});
  return table;
}

int64_t integer(Import& n, std::string_view name, int64_t absent) {
  if (!n.has(name)) return absent;
  return std::holds_alternative<bool>(n.op().attributes.find(name)->second) ? n.get<bool>(name) : n.get<int64_t>(name);
}

bool flag(Import& n, std::string_view name, bool absent) { return n.has(name) ? number(n, name) != 0 : absent; }

float real(Import& n, std::string_view name, float absent) {
  return n.has(name) ? static_cast<float>(number(n, name)) : absent;
}

std::string text(Import& n, std::string_view name, const std::string& absent) {
  return n.has(name) ? n.get<std::string>(name) : absent;
}

Ints integers(Import& n, std::string_view name, const Ints& absent) { return n.has(name) ? n.get<Ints>(name) : absent; }

void expect(Import& n, std::string_view name, double only) {
  if (!n.has(name)) return;
  const auto differs = [&](auto value) { return static_cast<double>(value) != only; };
  const bool is_list = std::holds_alternative<Ints>(n.op().attributes.find(name)->second);
  if (is_list ? std::ranges::any_of(n.get<Ints>(name), differs) : differs(number(n, name)))
    refuse("its attribute {} is supported only as {}", name, only);
}

Ints list_operand(Import& n, size_t input, std::string_view name) {
  if (n.optional_input(input) != kNone) return n.ignore(name), constant_ints(n.b, n[input]);
  const bool is_single = n.has(name) && std::holds_alternative<int64_t>(n.op().attributes.find(name)->second);
  return is_single ? Ints{n.get<int64_t>(name)} : n.get<Ints>(name);
}

ValueId operand(Import& n, size_t index) {
  const ValueId x = n.optional_input(index);
  if (x == kNone || !n.has(kNarrowed) || n.b.type(x).dtype != DataType::Float16) return x;
  return n.b.is_constant(x) ? n.b.constant(n.b[x].constant.converted(DataType::Float32))
                            : cast(n.b, x, {DataType::Float32});
}

ValueId required(Import& n, size_t index) {
  require(n.optional_input(index) != kNone, "its input {} is missing", index);
  return operand(n, index);
}

ValueIds operands(Import& n) {
  ValueIds all{required(n, 0)};
  for (size_t i = 1; i < n.inputs().size(); ++i) all.push_back(required(n, i));
  return all;
}

Window window_of(const Ints& sizes, const Ints& strides, const Ints& dilations, const Ints& pads) {
  require(sizes.size() == 2 && strides.size() == 2 && dilations.size() == 2 && pads.size() == 4,
          "its window of {} has the strides {}, the dilations {} and the pads {}", sizes, strides, dilations, pads);
  Window window;
  for (const size_t i : {0, 1})
    window.axes.push_back({sizes[i], strides[i], dilations[i], pads[2 * i], pads[2 * i + 1]});
  window.validate();
  return window;
}

ValueId in_order(Builder& b, ValueId x, const std::string& order, const std::function<ValueId(ValueId)>& work) {
  return reorder(b, work(reorder(b, x, order, "NHWC")), "NHWC", order);
}

ValueId pool(Builder& b, ValueId x, Pool op, bool rounds_up, bool counts_padding) {
  const bool pads_with_zeros = counts_padding && op.kind == Pool::Average && op.window.has_explicit_padding();
  Ints zeros(8);
  for (const int i : {0, 1}) {
    WindowAxis& axis = op.window.axes[i];
    const int64_t more = rounds_up && !op.window.same ? overhang(axis, b.type(x).dims[i + 1]) : 0;
    if (pads_with_zeros) {
      zeros[2 * i + 2] = std::exchange(axis.before, 0);
      zeros[2 * i + 3] = std::exchange(axis.after, 0);
    }
    axis.after += more;
  }
  return b.add(op, {pads_with_zeros ? pad(b, x, zeros) : x});
}

ValueId global_pool(Builder& b, ValueId x, Pool::Kind kind) {
  return b.add(Reduce{kind == Pool::Max ? Reduce::Max : Reduce::Mean, {1, 2}, true}, {x});
}

ValueId normalize(Builder& b, ValueId x, int axis, const ValueIds& mean_variance_scale_offset, float epsilon) {
  ValueIds vectors = mean_variance_scale_offset;
  for (ValueId& id : vectors) id = id == kNone ? kNone : cast(b, along_axis(b, id, x, axis), b.type(x));
  ValueId scale = b.unary(Unary::Rsqrt, with_number(b, Binary::Add, vectors[1], epsilon));
  if (vectors[2] != kNone) scale = b.binary(Binary::Mul, scale, vectors[2]);
  ValueId offset = b.unary(Unary::Neg, b.binary(Binary::Mul, vectors[0], scale));
  if (vectors[3] != kNone) offset = b.binary(Binary::Add, offset, vectors[3]);
  return b.binary(Binary::Add, b.binary(Binary::Mul, x, scale), offset);
}

ValueId with_bias(Builder& b, ValueId x, ValueId bias) {
  return bias == kNone ? x : b.binary(Binary::Add, x, reshape(b, bias, {-1}));
}

}  // namespace nnferry::ascend

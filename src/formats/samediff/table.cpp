#include "formats/samediff/table.h"

#include <algorithm>

#include "ops/formulas.h"

namespace nnferry::samediff {
namespace {

Ints list_of(Import& in, const char* name) { return in.has(name) ? in.get<Ints>(name) : Ints(); }

bool holds_numbers(DataType dtype) { return is_float(dtype) || is_integer(dtype) || dtype == DataType::Bool; }

}  // namespace

Call::Call(Import& import)
    : in(import),
      b(import.b),
      integers(list_of(import, kIntegers)),
      flags(list_of(import, kFlags)),
      reals(import.has(kReals) ? to_vector<double>(import.get<Tensor>(kReals)) : std::vector<double>()) {
  // Java writes these for whole families of operators, whether they mean anything to one or not.
  for (const char* name : {kAxes, kScalar, kKeepDims, kBiasCorrected, kIsEmptyReduce, kFrameName}) in.ignore(name);
}

int64_t Call::integer(size_t index, std::optional<int64_t> absent) const {
  if (index < integers.size()) return integers[index];
  if (!absent) fail("its integer argument {} is missing", index);
  return *absent;
}

double Call::real(size_t index, std::optional<double> absent) const {
  if (index < reals.size()) return reals[index];
  if (!absent) fail("its real argument {} is missing", index);
  return *absent;
}

Ints Call::integers_from(size_t first) const {
  return {integers.begin() + static_cast<ptrdiff_t>(std::min(first, integers.size())), integers.end()};
}

Ints Call::list(size_t input, size_t first) const {
  if (input >= size()) return integers_from(first);
  // Java loses the type of an empty list.
  return b.type(in[input]).dims == Dims{0} ? Ints() : constant_ints(b, in[input]);
}

ValueId Call::list_operand(size_t input, size_t first) const {
  return input < size() ? in[input] : b.ints(integers_from(first));
}

Row::Row(std::string name, const std::function<ValueIds(Call&)>& read) : name(std::move(name)) {
  const bool converts = frame_dialect().role({Foreign{this->name, {}}, {}, {}, ""}) == FrameDialect::Other;
  this->read = [read, converts](Import& in) {
    Call n(in);
    ValueIds results = read(n);
    for (size_t i = 0; converts && !n.is_legacy() && i < std::min(results.size(), in.output_count()); ++i) {
      const DataType stated = in.declared(i).dtype;
      if (holds_numbers(stated) && holds_numbers(n.b.type(results[i]).dtype))
        results[i] = wrapping_cast(n.b, results[i], stated);
    }
    return results;
  };
}

Row::Row(std::string name, const Translation& read, std::optional<Op> same_as)
    : Row(std::move(name), std::function<ValueIds(Call&)>([read](Call& n) { return ValueIds{read(n)}; })) {
  this->same_as = std::move(same_as);
}

const std::map<std::string, Row, std::less<>>& table() {
  static const auto all = [] {
    std::map<std::string, Row, std::less<>> rows;
    for (const auto family :
         {elementwise_rows, reduction_rows, movement_rows, network_rows, sequence_rows, control_rows}) {
      for (const Row& row : family()) rows.emplace(row.name, row);
    }
    return rows;
  }();
  return all;
}

}  // namespace nnferry::samediff

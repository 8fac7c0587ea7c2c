#include "ops/einsum.h"

#include <algorithm>
#include <cctype>

#include "ops/indexing.h"

namespace nnferry {
namespace {

/// A tensor with a label for each axis. The axes of the ellipsis get the codes 1, 2, ..., counted from its end.
struct Term {
  ValueId value;
  std::string labels;
};

constexpr std::string_view kEllipsis = "...";

bool has(const std::string& labels, char label) { return labels.find(label) != std::string::npos; }

int axis_of(const Term& term, char label) { return static_cast<int>(term.labels.find(label)); }

template <class Test>
std::string those(std::string labels, Test is_wanted) {
  std::erase_if(labels, std::not_fn(is_wanted));
  return labels;
}

bool is_letter(char label) { return std::isalpha(static_cast<unsigned char>(label)) != 0; }

/// The labels of a part of the equation, in which the ellipsis stands for so many axes.
std::string labels_of(std::string part, int64_t unnamed) {
  const size_t ellipsis = part.find(kEllipsis);
  if (ellipsis != std::string::npos) part.erase(ellipsis, kEllipsis.size());
  require(std::ranges::all_of(part, is_letter), "its equation has other labels than letters");
  for (char code = 1; ellipsis != std::string::npos && code <= unnamed; ++code) part.insert(ellipsis, 1, code);
  return part;
}

ValueId in_order(Builder& b, const Term& term, const std::string& labels) {
  if (labels == term.labels) return term.value;
  std::vector<int64_t> order;
  for (const char label : labels) order.push_back(axis_of(term, label));
  return transpose(b, term.value, order);
}

Term without_repeats(Builder& b, Term term) {
  for (const char label : std::string(term.labels)) {
    while (std::ranges::count(term.labels, label) > 1) {
      for (int moved = 0; moved < 2; ++moved) {
        const int axis = axis_of(term, label);
        term.value = move_axis(b, term.value, axis, static_cast<int>(term.labels.size()) - 1);
        term.labels.erase(axis, 1).push_back(label);
      }
      const Dims& dims = b.type(term.value).dims;
      require(dims.back().may_equal(dims.rbegin()[1]), "the label {} stands for two sizes", label);
      term.value = diagonal_of(b, term.value);
      term.labels.pop_back();
    }
  }
  return term;
}

Term summed_to(Builder& b, const Term& term, const std::string& needed) {
  Reduce sum{Reduce::Sum, {}};
  for (const char label : term.labels) {
    if (!has(needed, label)) sum.axes.push_back(axis_of(term, label));
  }
  if (sum.axes.empty()) return term;
  return {b.add(sum, {term.value}), those(term.labels, [&](char label) { return has(needed, label); })};
}

ValueIds sizes(Builder& b, const Term& term, const std::string& labels) {
  ValueIds lists;
  for (const char label : labels) lists.push_back(size_of(b, term.value, axis_of(term, label)));
  return lists;
}

/// With an axis for each label of `kept`, and then one for each of the two groups.
ValueId as_matrices(Builder& b, const Term& term, const std::string& kept, const std::string& rows,
                    const std::string& columns) {
  const ValueId ordered = in_order(b, term, kept + rows + columns);
  if (rows.size() == 1 && columns.size() == 1) return ordered;
  ValueIds shape = sizes(b, term, kept);
  for (const std::string& group : {rows, columns}) {
    const ValueIds factors = sizes(b, term, group);
    shape.push_back(factors.empty() ? b.ints({1}) : factors[0]);
    for (size_t i = 1; i < factors.size(); ++i) shape.back() = b.binary(Binary::Mul, shape.back(), factors[i]);
  }
  return reshape_to(b, ordered, shape);
}

/// An axis of size 1 broadcasts. Where it is summed over, that is as if the term did not have it.
Term without_idle_axes(Builder& b, Term term, const Term& other, const std::string& needed) {
  for (const char label : std::string(term.labels)) {
    if (has(needed, label) || !has(other.labels, label)) continue;
    const int axis = axis_of(term, label);
    if (b.type(term.value).dims[axis] != 1 || b.type(other.value).dims[axis_of(other, label)] == 1) continue;
    term.value = squeeze(b, term.value, {axis});
    term.labels.erase(axis, 1);
  }
  return term;
}

Term contract(Builder& b, Term left, Term right, const std::string& needed) {
  left = without_idle_axes(b, left, right, needed);
  right = without_idle_axes(b, right, left, needed);
  left = summed_to(b, left, needed + right.labels);
  right = summed_to(b, right, needed + left.labels);
  const std::string shared = those(left.labels, [&](char label) { return has(right.labels, label); });
  const std::string batch = those(shared, [&](char label) { return has(needed, label); });
  const std::string inner = those(shared, [&](char label) { return !has(needed, label); });
  const std::string rows = those(left.labels, [&](char label) { return !has(shared, label); });
  const std::string columns = those(right.labels, [&](char label) { return !has(shared, label); });

  // Against one matrix the leading axes stay as they are, as in a dense layer.
  const size_t apart = batch.empty() && !rows.empty() ? rows.size() - 1 : 0;
  const std::string leading = batch + rows.substr(0, apart), merged = rows.substr(apart);
  const ValueId x = as_matrices(b, left, leading, merged, inner);
  const bool flipped = !inner.empty() && has(inner, right.labels.back());
  const ValueId y = as_matrices(b, right, batch, flipped ? columns : inner, flipped ? inner : columns);
  ValueId result = inner.empty() ? b.binary(Binary::Mul, x, y) : matmul(b, x, y, {false, flipped});
  if (merged.size() != 1 || columns.size() != 1) {
    ValueIds shape{sizes_of(b, result, 0, static_cast<int>(leading.size()))};
    std::ranges::copy(sizes(b, left, merged), std::back_inserter(shape));
    std::ranges::copy(sizes(b, right, columns), std::back_inserter(shape));
    result = reshape_to(b, result, shape);
  }
  return {result, batch + rows + columns};
}

}  // namespace

ValueId einsum(Builder& b, std::string equation, const ValueIds& operands) {
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  const std::string given = equation.substr(0, arrow) + ',';
  require(std::ranges::count(given, ',') == std::ssize(operands), "its equation is not for {} inputs", operands.size());
  std::vector<Term> terms;
  std::string all;
  int64_t most_unnamed = 0;
  for (size_t first = 0; const ValueId operand : operands) {
    const std::string part = given.substr(first, given.find(',', first) - first);
    first += part.size() + 1;
    const int64_t rank = b.type(operand).rank(), unnamed = rank - std::ranges::count_if(part, is_letter);
    const std::string labels = labels_of(part, unnamed);
    require(std::ssize(labels) == rank, "\"{}\" does not fit {}", part, b.type(operand).dims);
    most_unnamed = std::max(most_unnamed, unnamed);
    all += labels;
    terms.push_back(without_repeats(b, {operand, labels}));
  }

  std::string once = those(all, [&](char label) { return is_letter(label) && std::ranges::count(all, label) == 1; });
  std::ranges::sort(once);
  const std::string wanted =
      labels_of(arrow == std::string::npos ? std::string(kEllipsis) + once : equation.substr(arrow + 2), most_unnamed);
  for (const char label : wanted) {
    require(has(all, label) && std::ranges::count(wanted, label) == 1,
            "its result must have the label {} once, and an input must have it too", label);
  }

  Term result = terms[0];
  for (size_t i = 1; i < terms.size(); ++i) {
    std::string needed = wanted;
    for (const Term& later : std::span(terms).subspan(i + 1)) needed += later.labels;
    result = contract(b, result, terms[i], needed);
  }
  return in_order(b, summed_to(b, result, wanted), wanted);
}

}  // namespace nnferry

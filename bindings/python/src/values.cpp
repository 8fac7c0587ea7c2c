#include "values.h"

namespace nnferry::python {
namespace {

struct FactCases {
  nb::object operator()(std::monostate /*unknown*/) const { return nb::none(); }
  nb::object operator()(const std::string& text) const { return to_str(text); }
  nb::object operator()(auto number) const { return nb::cast(number); }

  nb::object operator()(const FactList& items) const {
    nb::list list;
    for (const Fact& item : items) list.append(to_python(item));
    return list;
  }

  nb::object operator()(const Facts& members) const {
    nb::dict dict;
    for (const auto& [name, fact] : members) dict[to_str(name)] = to_python(fact);
    return dict;
  }
};

}  // namespace

nb::object to_str(std::string_view text) {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size follows
  return owned(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "surrogateescape"));
}

std::string from_str(nb::handle text) {
  if (nb::isinstance<nb::bytes>(text)) return std::string(view_of(nb::borrow<nb::bytes>(text)).text());
  if (!nb::isinstance<nb::str>(text))
    nb::raise_type_error("expected str or bytes, not %s", Py_TYPE(text.ptr())->tp_name);
  return from_str(owned(PyUnicode_AsEncodedString(text.ptr(), "utf-8", "surrogateescape")));
}

nb::object to_python(const Fact& fact) { return std::visit(FactCases(), fact.value); }

}  // namespace nnferry::python

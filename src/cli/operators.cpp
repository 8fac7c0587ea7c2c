#include <fmt/format.h>

#include "commands.h"
#include "json.h"

namespace nnferry::cli {
namespace {

void print_as_json(const std::vector<OperatorInfo>& all) {
  Json list = Json::array();
  for (const OperatorInfo& op : all) {
    list.push_back({{"format", op.format},
                    {"name", op.name},
                    {"read", op.read},
                    {"written", op.written},
                    {"signature", op.signature}});
  }
  print_json(list);
}

void print_as_markdown(const std::vector<OperatorInfo>& all) {
  fmt::print(
      "# Operators\n\n"
      "`nnferry operators` prints this page. A model that uses only operators that are read can be run and converted,\n"
      "unless a type or an attribute is refused by name. `convert` expresses it in those that are written.\n");
  std::string format;
  for (const OperatorInfo& op : all) {
    if (op.format != format) fmt::print("\n## {}\n\n| Operator | Read | Written |\n|---|---|---|\n", op.format);
    format = op.format;
    fmt::print("| `{}` | {} | {} |\n", op.name, op.read ? "yes" : "no", op.written ? "yes" : "no");
  }
}

}  // namespace

Status operators(const Arguments& arguments) {
  (arguments.json ? print_as_json : print_as_markdown)(supported_operators());
  return Status::Done;
}

}  // namespace nnferry::cli

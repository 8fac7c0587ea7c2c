// Shows the facts that formats report, whatever their shape.
#pragma once

#include "json.h"
#include "nnferry/facts.h"

namespace nnferry::cli {

Json to_json(const Facts& facts);

/// "name value, name value".
std::string on_one_line(const Facts& facts);

/// A line per fact. Those with members are indented, and lists of such become tables, of which long ones are cut short.
void print_facts(const Facts& facts, const std::string& indent = "");

}  // namespace nnferry::cli

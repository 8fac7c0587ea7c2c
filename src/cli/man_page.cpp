#include <fmt/format.h>

#include "grammar.h"
#include "nnferry/model.h"

namespace nnferry::cli {
namespace {

/// Text that roff prints as it is, so that it can be copied into a shell.
std::string escaped(const std::string& text) {
  std::string roff;
  for (const char c : text) {
    if (c == '.' && (roff.empty() || roff.back() == '\n')) roff += "\\&";
    roff += c == '\\' ? "\\e" : c == '-' ? "\\-" : c == '\'' ? "\\(aq" : std::string(1, c);
  }
  return roff;
}

std::string synopsis(const Grammar& command) {
  std::string line = fmt::format("\\fB{}\\fR", command.name);
  for (const Grammar::Option& option : command.options) {
    if (!option.flags.empty() && !option.is_required) continue;
    const std::string flag = option.flags.empty() ? "" : fmt::format("\\fB{}\\fR ", escaped(option.flags[0]));
    const std::string text =
        fmt::format("{}\\fI{}\\fR{}", flag, escaped(option.value), option.is_repeated ? "..." : "");
    line += option.is_required ? " " + text : " [" + text + "]";
  }
  return line + " [\\fIOPTIONS\\fR]\n";
}

std::string details(const Grammar& command) {
  std::string roff = escaped(command.summary) + "\n";
  for (const Grammar::Option& option : command.options) {
    std::vector<std::string> flags;
    for (const std::string& flag : option.flags) flags.push_back("\\fB" + escaped(flag) + "\\fR");
    roff += fmt::format(".TP\n{}{}\\fI{}\\fR\n{}\n", fmt::join(flags, ", "), flags.empty() ? "" : " ",
                        escaped(option.value), escaped(option.help));
  }
  return roff + ".PP\n.nf\n" + escaped(command.footer) + "\n.fi\n";
}

}  // namespace

std::string man_page(const Grammar& grammar) {
  std::string synopses, commands;
  for (const Grammar* command : grammar.all()) {
    if (!command->commands.empty()) continue;
    synopses += synopsis(*command);
    commands += ".SS " + command->name + "\n" + details(*command);
  }
  return fmt::format(
      ".TH NNFERRY 1 \"\" \"nnferry {}\"\n.nh\n.ad l\n.SH NAME\nnnferry \\- show, convert, check and run neural "
      "networks\n"
      ".SH SYNOPSIS\n.nf\n{}.fi\n.SH DESCRIPTION\n{}.SH COMMANDS\n{}",
      version(), synopses, details(grammar), commands);
}

}  // namespace nnferry::cli

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "grammar.h"
#include "words.h"

namespace nnferry::cli {
namespace {

using Option = Grammar::Option;

std::string last_word(const Grammar& command) { return command.name.substr(command.name.rfind(' ') + 1); }

/// With spaces between them. Empty if the value is not one of a list.
std::string choices(std::string value) {
  if (value.find('|') == std::string::npos) return "";
  std::ranges::replace(value, '|', ' ');
  return value;
}

bool takes_a_path(const Option& option) {
  constexpr std::array kPaths{"FILE", "DIR", "DATA"};
  return std::ranges::any_of(kPaths, [&](const char* word) { return option.value.ends_with(word); });
}

/// On one line, and with a backslash before each of the `special` characters.
std::string escaped(const std::string& text, std::string_view special) {
  std::string line;
  for (const char c : text) {
    if (special.find(c) != std::string_view::npos) line += '\\';
    line += c == '\n' ? ' ' : c;
  }
  return line;
}

/// Where nothing is offered, bash offers files.
std::string bash_case(const Grammar& command) {
  std::string values;
  std::vector<std::string> flags, words;
  for (const Option& option : command.options) {
    flags.insert(flags.end(), option.flags.begin(), option.flags.end());
    if (option.flags.empty() && !choices(option.value).empty()) words.push_back(choices(option.value));
    if (option.flags.empty() || option.value.empty()) continue;
    values += fmt::format("        {}) offered='{}' ;;\n", fmt::join(option.flags, " | "), choices(option.value));
  }
  for (const Grammar& below : command.commands) words.push_back(last_word(below));
  return fmt::format(
      "    '{}')\n      case $3 in\n{}        *) [[ $2 == -* ]] && offered='{}' || offered='{}' ;;\n      esac\n      "
      ";;\n",
      command.name, values, fmt::join(flags, " "), fmt::join(words, " "));
}

std::string bash_script(const Grammar& grammar) {
  std::vector<std::string> names;
  std::string cases;
  for (const Grammar* command : grammar.all()) {
    names.push_back("'" + command->name + "'");
    cases += bash_case(*command);
  }
  return fmt::format(R"(_nnferry() {{
  local command=nnferry word offered
  for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
    case "$command $word" in {}) command+=" $word" ;; esac
  done
  case $command in
{}  esac
  mapfile -t COMPREPLY < <(compgen -W "$offered" -- "$2")
}}
complete -o default -F _nnferry nnferry
)",
                     fmt::join(names, " | "), cases);
}

std::string zsh_function(const Grammar& command) {
  constexpr std::string_view kSpecial = "\"$`\\[]:";
  const auto name_of = [](std::string name) { return std::ranges::replace(name, ' ', '_'), "_" + name; };
  std::string specifications, commands, calls;
  for (const Option& option : command.options) {
    const std::string words = choices(option.value);
    const char* otherwise = option.flags.empty() || takes_a_path(option) ? "_files" : " ";
    const std::string value =
        fmt::format(":{}:{}", escaped(option.value, kSpecial), words.empty() ? otherwise : "(" + words + ")");
    const char* repeat = option.is_repeated ? "*" : "";
    if (option.flags.empty()) specifications += fmt::format(" \\\n    \"{}{}\"", repeat, value);
    for (const std::string& flag : option.flags) {
      specifications += fmt::format(" \\\n    \"{}{}[{}]{}\"", repeat, flag, escaped(option.help, kSpecial),
                                    option.value.empty() ? "" : value);
    }
  }
  for (const Grammar& below : command.commands) {
    commands += fmt::format(R"( {}\:\"{}\")", last_word(below), escaped(below.summary, kSpecial));
    calls += fmt::format("    {}) {} ;;\n", last_word(below), name_of(below.name));
  }
  if (!commands.empty()) {
    specifications += fmt::format(
        " \\\n    \":command:(({}))\" '*::argument:->below' && return\n  [[ $state == below ]] && case $line[1] in\n{} "
        " esac",
        commands, calls);
  }
  return fmt::format("{}() {{\n  local context state state_descr line opt_args\n  _arguments{}\n}}\n",
                     name_of(command.name), specifications);
}

std::string zsh_script(const Grammar& grammar) {
  std::string script = "#compdef nnferry\n";
  for (const Grammar* command : grammar.all()) script += zsh_function(*command);
  return script + "_nnferry \"$@\"\n";
}

std::string fish_lines(const Grammar& command) {
  constexpr std::string_view kSpecial = "'\\";
  std::string start = "complete -c nnferry", lines;
  const std::vector<std::string> path = split(command.name, " ");
  std::vector<std::string> conditions, names;
  for (size_t i = 1; i < path.size(); ++i) conditions.push_back("__fish_seen_subcommand_from " + path[i]);
  for (const Grammar& below : command.commands) names.push_back(last_word(below));
  if (!names.empty()) conditions.push_back(fmt::format("not __fish_seen_subcommand_from {}", fmt::join(names, " ")));
  start += fmt::format(" -n '{}'", fmt::join(conditions, "; and "));
  for (const Grammar& below : command.commands) {
    lines += fmt::format("{} -f -a {} -d '{}'\n", start, last_word(below), escaped(below.summary, kSpecial));
  }
  for (const Option& option : command.options) {
    const std::string words = choices(option.value);
    if (option.flags.empty() && words.empty()) continue;
    lines += start;
    for (const std::string& flag : option.flags)
      lines += flag[1] == '-' ? " -l " + flag.substr(2) : " -s " + flag.substr(1);
    if (!option.value.empty()) lines += takes_a_path(option) ? " -r" : fmt::format(" -x -a '{}'", words);
    lines += fmt::format(" -d '{}'\n", escaped(option.help, kSpecial));
  }
  return lines;
}

std::string fish_script(const Grammar& grammar) {
  std::string script;
  for (const Grammar* command : grammar.all()) script += fish_lines(*command);
  return script;
}

}  // namespace

std::string completion_script(const Grammar& grammar, const std::string& shell) {
  return shell == "bash" ? bash_script(grammar) : shell == "zsh" ? zsh_script(grammar) : fish_script(grammar);
}

}  // namespace nnferry::cli

// The command line as data, and the man page and the completion scripts that are made of it.
#pragma once

#include <string>
#include <vector>

namespace nnferry::cli {

/// A command, as its declaration in main.cpp has it.
struct Grammar {
  struct Option {
    /// Such as "-o" and "--output". None for an argument that goes by its position.
    std::vector<std::string> flags;
    /// Such as "FILE", or "a|b" for one of these words. Empty for a switch.
    std::string value;
    std::string help;
    bool is_required = false, is_repeated = false;
  };

  std::string name;  ///< With the commands above it: "nnferry tensors encode".
  std::string summary, footer;
  std::vector<Option> options;
  std::vector<Grammar> commands;

  /// This command and all below it, each before its own.
  std::vector<const Grammar*> all() const {
    std::vector<const Grammar*> found{this};
    for (const Grammar& command : commands) {
      for (const Grammar* below : command.all()) found.push_back(below);
    }
    return found;
  }
};

/// `App` is CLI::App, which only main.cpp includes.
template <class App>
Grammar grammar_of(const App& app, const std::string& above = "") {
  Grammar grammar{above + app.get_name(), app.get_description(), app.get_footer()};
  for (const auto* option : app.get_options()) {
    std::vector<std::string> flags;
    for (const std::string& letter : option->get_snames()) flags.push_back("-" + letter);
    for (const std::string& word : option->get_lnames()) flags.push_back("--" + word);
    const bool is_switch = option->get_items_expected_max() == 0;
    std::string value = is_switch ? "" : option->get_type_name();
    if (value.empty() && flags.empty()) value = option->get_name();
    grammar.options.push_back(
        {flags, value, option->get_description(), option->get_required(), option->get_items_expected_max() > 1});
  }
  for (const App* command : app.get_subcommands(nullptr)) {
    grammar.commands.push_back(grammar_of(*command, grammar.name + " "));
  }
  return grammar;
}

std::string man_page(const Grammar& grammar);
/// For "bash", "zsh" or "fish".
std::string completion_script(const Grammar& grammar, const std::string& shell);

}  // namespace nnferry::cli

// A command and its flags, declared without the parser's header, which is slow to compile.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/errors.hpp"
#include "harness/system/console.hpp"

namespace pairqual {

using Arguments = std::span<const std::string>;

// Each *_command.cpp defines one of these at namespace scope, which adds it to the program.
struct Command {
  // `run` is handed the arguments that follow the command's name. `job` is its line in the help,
  // and is empty for the commands that only pairqual itself starts.
  Command(std::string_view command_name, ExitCode (*body)(Arguments), std::string_view help_line);

  static const std::vector<Command>& all();

  std::string_view name;
  ExitCode (*run)(Arguments);
  std::string_view job;
};

struct Flag {
  enum class Takes { nothing, one_value, many_values };

  std::string names;       // "-d,--devices", or "PATH" for a positional argument
  std::string value_name;  // as the help shows it: LIST, T
  std::string help;
  Takes takes = Takes::one_value;
  bool required = false;
  std::string group = "Options";
  // Called with each value given, or once with "" for a switch. May throw InputError.
  std::function<void(const std::string&)> set;
};

struct GivenFlag {
  std::string name;                  // its first long name
  std::optional<std::string> value;  // absent for a switch
};
using GivenFlags = std::vector<GivenFlag>;
bool has_flag(const GivenFlags& given, std::string_view name);

// The flags of one command. The variables that they set must outlive parse().
class Flags {
 public:
  using Setter = std::function<void(const std::string&)>;

  Flags(std::string command, std::string description)
      : command_{std::move(command)}, description_{std::move(description)} {}

  // The heading in the help for the flags that follow.
  void group(std::string heading) { group_ = std::move(heading); }

  Flag& value(std::string names, std::string value_name, std::string help, Setter set);
  Flag& text(std::string names, std::string value_name, std::string help, std::string& into);
  // May be given more than once.
  Flag& list(std::string names, std::string value_name, std::string help,
             std::vector<std::string>& into);
  Flag& toggle(std::string names, std::string help, bool& into);

  // Takes back a flag that a shared declaration added and this command has no use for.
  void drop(std::string_view long_name);
  // Adds --config FILE, whose lines give the flags that the command line does not.
  void allow_config_file();

  // Throws InputError for a bad flag, and HelpRequested for --help.
  GivenFlags parse(Arguments arguments) const;

 private:
  std::string command_;
  std::string description_;
  std::string group_ = "Options";
  std::vector<Flag> flags_;
};

struct HelpRequested {
  std::string text;
};

// A whole number within bounds. Throws InputError.
std::uint64_t parse_number(const std::string& text, std::uint64_t minimum, std::uint64_t maximum);
// A decimal number within bounds. Throws InputError.
double parse_decimal(const std::string& text, double minimum, double maximum);

// Runs a command's body, and turns what it throws into a message and an exit code.
ExitCode with_errors_reported(const std::function<ExitCode()>& body);

}  // namespace pairqual

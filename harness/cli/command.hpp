// A command and its flags, declared without the parser's header, which is slow to compile.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/enum_names.hpp"
#include "base/errors.hpp"
#include "base/text_sink.hpp"
#include "base/units.hpp"
#include "harness/system/console.hpp"

namespace pairqual {

using Arguments = std::span<const std::string>;

// Each *_command.cpp defines one of these at namespace scope, which adds it to the program.
struct Command {
  // `run` is handed the arguments that follow the command's name. `job` is its line in the help,
  // and is empty for the commands that only pairqual itself starts.
  Command(std::string_view command_name, ExitCode (*body)(Arguments), std::string_view help_line);

  static std::vector<Command>& all();

  std::string_view name;
  ExitCode (*run)(Arguments);
  std::string_view job;
};

struct Flag {
  // With `many_words`, one flag takes all the words that follow it, as a shell's glob gives them.
  enum class Takes { nothing, one_value, many_values, many_words };

  std::string names;       // "-d,--devices", or "PATH" for a positional argument
  std::string value_name;  // as the help shows it: LIST, T
  std::string help;
  Takes takes = Takes::one_value;
  bool required = false;
  std::string group = "Options";
  // Called with each value given, or once with "" for a switch. May throw InputError.
  std::function<void(const std::string&)> set;

  [[nodiscard]] std::string long_name() const;  // the first, with its dashes
};

struct GivenFlag {
  std::string name;                  // its first long name
  std::optional<std::string> value;  // absent for a switch
  bool typed = true;                 // on the command line, and not in --config
};
using GivenFlags = std::vector<GivenFlag>;
bool has_flag(const GivenFlags& given, std::string_view name);

// The flags of one command. The variables that they set must outlive parse().
class Flags {
 public:
  using Setter = std::function<void(const std::string&)>;

  Flags(std::string command, std::string description)
      : command_{std::move(command)}, description_{std::move(description)} {}

  // For a command that takes over the flags of another.
  void rename(std::string command, std::string description) {
    command_ = std::move(command);
    description_ = std::move(description);
  }

  // The heading in the help for the flags that follow.
  void group(std::string heading) { group_ = std::move(heading); }

  Flag& value(std::string names, std::string value_name, std::string help, Setter set);
  Flag& text(std::string names, std::string value_name, std::string help, std::string& into);
  // These may be given more than once.
  Flag& values(std::string names, std::string value_name, std::string help, Setter set);
  void named_values(std::string names, std::string help, std::map<std::string, std::string>& into);
  Flag& list(std::string names, std::string value_name, std::string help,
             std::vector<std::string>& into);

  Flag& toggle(std::string names, std::string help, bool& into);
  // --format, for a command that prints a table or JSON.
  void table_or_json(bool& as_json);

  // Takes back a flag that a shared declaration added and this command has no use for.
  void drop(std::string_view long_name);

  // The flag of a file's line, whose `name` has no dashes. Throws InputError, which names `place`.
  [[nodiscard]] const Flag& named(const std::string& name, const std::string& place) const;

  // Throws InputError for a bad flag, and HelpRequested for --help. If the command has --config,
  // the lines of that file give the flags that the command line does not.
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

// A duration that is no shorter than `minimum`. Throws InputError.
Seconds parse_duration_from(const std::string& text, Seconds minimum);
// A time, or an age that counts back from `now`. Throws InputError.
Timestamp parse_moment(const std::string& text, Timestamp now);
// NAME=VALUE, with a name. Throws InputError, which says that the text is not what is `expected`.
std::pair<std::string, std::string> split_at_equals(const std::string& text, const char* expected);

template <class Number>
Flags::Setter number_into(Number& into, std::uint64_t minimum, std::uint64_t maximum) {
  return [&into, minimum, maximum](const std::string& text) {
    into = static_cast<Number>(parse_number(text, minimum, maximum));
  };
}

template <class Decimal>
Flags::Setter decimal_into(Decimal& into, double maximum) {
  return [&into, maximum](const std::string& text) { into = parse_decimal(text, 0, maximum); };
}

template <class Duration>
Flags::Setter duration_into(Duration& into, Seconds minimum = {}) {
  return [&into, minimum](const std::string& text) { into = parse_duration_from(text, minimum); };
}

template <NamedEnum E, class Into>
Flags::Setter enum_into(Into& into, const char* what) {
  return [&into, what](const std::string& text) { into = parse_enum<E>(what, text); };
}

// Sends what `produce` makes to --output's file, or to standard output if that is empty or "-".
void deliver(const std::string& output, const std::function<void(const TextSink&)>& produce);

// Runs a command's body, and turns what it throws into a message and an exit code.
ExitCode with_errors_reported(const std::function<ExitCode()>& body);

// --config: lines of NAME = VALUE, where NAME is a flag. A line that starts with # is a comment.
// The value is the rest of the line, so that a command or a pattern needs no escaping.
struct ConfigEntry {
  std::size_t line = 0;
  std::string name;  // without dashes
  std::optional<std::string> value;
};

// `path` only names the file in errors. Throws InputError.
std::vector<ConfigEntry> parse_config(std::string_view text, const std::string& path);

// For a flag that takes no value: its bare name, true, yes, on or 1. Throws InputError.
bool is_switched_on(const ConfigEntry& entry, const std::string& place);

// After parsing: sets a flag from a file's line, and adds it to `given`. Throws InputError.
void set_from_file(const Flag& flag, const ConfigEntry& entry, const std::string& place,
                   GivenFlags& given);

}  // namespace pairqual

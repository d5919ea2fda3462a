#include "harness/cli/command.hpp"

#include <fmt/core.h>

#include <charconv>
#include <cstdio>

#include "base/sorted.hpp"
#include "base/text.hpp"

namespace pairqual {
namespace {

std::vector<Command>& registered_commands() {
  static std::vector<Command> commands;
  return commands;
}

}  // namespace

Command::Command(std::string_view command_name, ExitCode (*body)(Arguments),
                 std::string_view help_line)
    : name{command_name}, run{body}, job{help_line} {
  registered_commands().push_back(*this);
}

const std::vector<Command>& Command::all() {
  return registered_commands();
}

Flag& Flags::value(std::string names, std::string value_name, std::string help, Setter set) {
  return flags_.emplace_back(Flag{.names = std::move(names),
                                  .value_name = std::move(value_name),
                                  .help = std::move(help),
                                  .group = group_,
                                  .set = std::move(set)});
}

Flag& Flags::text(std::string names, std::string value_name, std::string help, std::string& into) {
  return value(std::move(names), std::move(value_name), std::move(help),
               [&into](const std::string& given) {
                 if (given.empty()) throw InputError("the value is empty");
                 into = given;
               });
}

Flag& Flags::list(std::string names, std::string value_name, std::string help,
                  std::vector<std::string>& into) {
  Flag& flag = value(std::move(names), std::move(value_name), std::move(help),
                     [&into](const std::string& given) { into.push_back(given); });
  flag.takes = Flag::Takes::many_values;
  return flag;
}

Flag& Flags::toggle(std::string names, std::string help, bool& into) {
  Flag& flag =
      value(std::move(names), "", std::move(help), [&into](const std::string&) { into = true; });
  flag.takes = Flag::Takes::nothing;
  return flag;
}

void Flags::drop(std::string_view long_name) {
  std::erase_if(flags_,
                [&](const Flag& flag) { return contains(split(flag.names, ','), long_name); });
}

void Flags::allow_config_file() {
  value("--config", "FILE", "Lines of NAME = VALUE for any flag; the command line has priority",
        [](const std::string&) {});
}

bool has_flag(const GivenFlags& given, std::string_view name) {
  return contains(given, name, &GivenFlag::name);
}

std::uint64_t parse_number(const std::string& text, std::uint64_t minimum, std::uint64_t maximum) {
  const auto number = to_number(text);
  if (!number || *number < minimum || *number > maximum) {
    throw InputError(
        fmt::format("'{}' is not a whole number from {} to {}", text, minimum, maximum));
  }
  return *number;
}

double parse_decimal(const std::string& text, double minimum, double maximum) {
  double number = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  if (error != std::errc{} || stop != end || !(number >= minimum && number <= maximum)) {
    throw InputError(fmt::format("'{}' is not a number from {} to {}", text, minimum, maximum));
  }
  return number;
}

ExitCode with_errors_reported(const std::function<ExitCode()>& body) {
  try {
    return body();
  } catch (const HelpRequested& help) {
    std::fputs(help.text.c_str(), stdout);
    return ExitCode::pass;
  } catch (const InputError& error) {
    print_notice(error.what());
    return ExitCode::bad_input;
  } catch (const EnvironmentError& error) {
    print_notice(error.what());
    return ExitCode::incomplete;
  } catch (const std::exception& error) {
    print_notice(fmt::format("internal error: {}", error.what()));
    return ExitCode::incomplete;
  }
}

}  // namespace pairqual

#include "harness/cli/command.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <charconv>
#include <cstdio>

#include "base/files.hpp"
#include "base/sorted.hpp"
#include "base/text.hpp"
#include "reports/input/dates.hpp"

namespace pairqual {

Command::Command(std::string_view command_name, ExitCode (*body)(Arguments),
                 std::string_view help_line)
    : name{command_name}, run{body}, job{help_line} {
  all().push_back(*this);
}

std::vector<Command>& Command::all() {
  static std::vector<Command> commands;
  return commands;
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

Flag& Flags::values(std::string names, std::string value_name, std::string help, Setter set) {
  Flag& flag = value(std::move(names), std::move(value_name), std::move(help), std::move(set));
  flag.takes = Flag::Takes::many_values;
  return flag;
}

void Flags::named_values(std::string names, std::string help,
                         std::map<std::string, std::string>& into) {
  values(std::move(names), "NAME=VALUE", std::move(help), [&into](const std::string& given) {
    const auto [name, text] = split_at_equals(given, "of the form NAME=VALUE");
    if (!into.emplace(name, text).second)
      throw InputError(fmt::format("'{}' is given more than once", name));
  });
}

Flag& Flags::list(std::string names, std::string value_name, std::string help,
                  std::vector<std::string>& into) {
  return values(std::move(names), std::move(value_name), std::move(help),
                [&into](const std::string& given) { into.push_back(given); });
}

Flag& Flags::toggle(std::string names, std::string help, bool& into) {
  Flag& flag =
      value(std::move(names), "", std::move(help), [&into](const std::string&) { into = true; });
  flag.takes = Flag::Takes::nothing;
  return flag;
}

void Flags::table_or_json(bool& as_json) {
  value("--format", "F", "table (default) or json", [&as_json](const std::string& text) {
    if (text != "table" && text != "json") throw_unknown("format", text, names("table", "json"));
    as_json = text == "json";
  });
}

void Flags::drop(std::string_view long_name) {
  std::erase_if(flags_,
                [&](const Flag& flag) { return contains(split(flag.names, ','), long_name); });
}

std::string Flag::long_name() const {
  const std::size_t start = std::min(names.find("--"), names.size());
  return names.substr(start, names.find(',', start) - start);
}

const Flag& Flags::named(const std::string& name, const std::string& place) const {
  std::vector<std::string> known;
  for (const Flag& flag : flags_) {
    if (contains(split(flag.names, ','), "--" + name)) return flag;
    if (!flag.long_name().empty()) known.push_back(flag.long_name().substr(2));
  }
  const std::vector<std::string_view> valid{known.begin(), known.end()};
  throw InputError(fmt::format("{}: {}", place, unknown_name_text("flag", name, valid)));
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

Seconds parse_duration_from(const std::string& text, Seconds minimum) {
  const Seconds given = parse_duration(text);
  if (given < minimum)
    throw InputError(
        fmt::format("'{}' is less than the minimum, {}", text, format_duration(minimum)));
  return given;
}

Timestamp parse_moment(const std::string& text, Timestamp now) {
  try {
    // An age is a number and then a unit.
    const std::size_t unit = text.find_first_not_of("0123456789.");
    if (unit != std::string::npos && text.find_first_of("0123456789", unit) == std::string::npos) {
      return now - std::chrono::round<std::chrono::microseconds>(parse_duration(text));
    }
    return read_time(text).time;
  } catch (const InputError&) {
    throw InputError(fmt::format(
        "'{}' is neither a time, such as 2026-11-03 or 2026-11-03T08:30Z, nor an age, such as 7d",
        text));
  }
}

std::pair<std::string, std::string> split_at_equals(const std::string& text, const char* expected) {
  const std::size_t equals = text.find('=');
  if (equals == 0 || equals == std::string::npos)
    throw InputError(fmt::format("'{}' is not {}", text, expected));
  return {text.substr(0, equals), text.substr(equals + 1)};
}

// A device or a pipe, such as /dev/stdout, must be written to and not replaced.
void deliver(const std::string& output, const std::function<void(const TextSink&)>& produce) {
  if (output.empty() || output == "-") return produce(print_result);
  std::error_code error;
  if (std::filesystem::is_other(std::filesystem::status(output, error))) {
    const FileDescriptor device{open(output.c_str(), O_WRONLY | O_CLOEXEC)};
    if (!device)
      throw EnvironmentError(fmt::format("cannot write {}: {}", output, error_text(errno)));
    return produce([&](std::string_view piece) { write_all(device.get(), piece, output); });
  }
  const std::filesystem::path behind_links = std::filesystem::canonical(output, error);
  stream_file_atomically(error ? std::filesystem::path{output} : behind_links, produce);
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
  } catch (const std::exception&) {
    print_notice(current_error_text());
    return ExitCode::incomplete;
  }
}

}  // namespace pairqual

// Flags::parse: the only code that includes CLI11.
#include <fmt/format.h>
#include <CLI/CLI.hpp>

#include "base/enum_names.hpp"
#include "base/sorted.hpp"
#include "harness/cli/command.hpp"
#include "reports/input/text_file.hpp"

namespace pairqual {
namespace {

CLI::Option* declare(CLI::App& app, const Flag& flag) {
  if (flag.takes == Flag::Takes::nothing) {
    return app.add_flag(flag.names, flag.help)->disable_flag_override()->group(flag.group);
  }
  CLI::Option* option = app.add_option(flag.names, CLI::callback_t{}, flag.help);
  option->type_name(flag.value_name)->required(flag.required)->group(flag.group);
  if (flag.takes != Flag::Takes::one_value) {
    option->take_all();
    if (option->get_positional() || flag.takes == Flag::Takes::many_words)
      option->expected(1, -1)->allow_extra_args();
  }
  return option;
}

// `dashes` is how a flag starts: "--" on the command line, and "" in a file.
std::string unknown_flag_text(std::string_view typed, const std::vector<CLI::Option*>& options,
                              const std::string& dashes) {
  std::vector<std::string> flags;
  for (const CLI::Option* option : options) {
    if (option->nonpositional()) flags.push_back(dashes + option->get_lnames().at(0));
  }
  const std::vector<std::string_view> valid{flags.begin(), flags.end()};
  return unknown_name_text(dashes.empty() || typed.starts_with('-') ? "flag" : "argument",
                           typed.substr(0, typed.find('=')), valid);
}

// The values of the flags that only the configuration file gives.
std::map<const CLI::Option*, std::vector<std::string>> configured(
    CLI::App& app, const std::vector<CLI::Option*>& options) {
  std::map<const CLI::Option*, std::vector<std::string>> values;
  const CLI::Option* const config = app.get_option_no_throw("--config");
  if (config == nullptr || config->count() == 0) return values;
  const std::string path = config->results().front();
  for (const ConfigEntry& entry : parse_config(read_text_file(path).text, path)) {
    const CLI::Option* const option = app.get_option_no_throw("--" + entry.name);
    const std::string place = fmt::format("{}:{}", path, entry.line);
    if (option == config || !contains(options, option)) {
      throw InputError(fmt::format("{}: {}", place, unknown_flag_text(entry.name, options, "")));
    }
    if (option->count() > 0) continue;
    if (option->get_expected_min() > 0 && !entry.value)
      throw InputError(fmt::format("{}: {} needs a value", place, entry.name));
    if (option->get_expected_min() > 0 || is_switched_on(entry, place))
      values[option].push_back(entry.value.value_or(""));
  }
  return values;
}

}  // namespace

GivenFlags Flags::parse(Arguments arguments) const {
  CLI::App app{description_, "pairqual " + command_};
  const auto options = transformed(flags_, [&](const Flag& flag) { return declare(app, flag); });
  try {
    app.parse(std::vector<std::string>{arguments.rbegin(), arguments.rend()});
  } catch (const CLI::CallForHelp&) {
    throw HelpRequested{app.help()};
  } catch (const CLI::ParseError& error) {
    // Whatever else is missing may only follow from a mistyped flag.
    for (const std::string& word : app.remaining()) {
      if (word != "--") throw InputError(unknown_flag_text(word, options, "--"));
    }
    throw InputError(fmt::format("{}; see pairqual {} --help", error.what(), command_));
  }
  auto from_file = configured(app, options);
  GivenFlags given;
  for (std::size_t index = 0; index < flags_.size(); ++index) {
    const bool typed = options[index]->count() > 0;
    const std::vector<std::string>& values =
        typed ? options[index]->results() : from_file[options[index]];
    const std::string name = options[index]->get_name();
    if (flags_[index].takes == Flag::Takes::one_value && values.size() > 1) {
      throw InputError(fmt::format("{} is given more than once", name));
    }
    try {
      for (const std::string& value : values) {
        flags_[index].set(value);
        const bool is_switch = flags_[index].takes == Flag::Takes::nothing;
        given.push_back({name, is_switch ? std::nullopt : std::optional{value}, typed});
      }
    } catch (const InputError& error) {
      throw InputError(
          fmt::format("{}{}: {}", name, typed ? "" : " (from --config)", error.what()));
    }
  }
  return given;
}

}  // namespace pairqual

#include "harness/cli/vary_flag.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "base/regex.hpp"
#include "base/sorted.hpp"
#include "base/text.hpp"
#include "harness/conductor/command_files.hpp"
#include "harness/exec/command_words.hpp"

namespace pairqual {
namespace {

constexpr std::size_t max_variants = 1024;

// The values of FIRST..LAST, or else the item itself.
std::vector<std::string> values_of_item(const std::string& item, RecordOptions& record) {
  static const BuiltInRegex range{R"(^\d+(?:\.\d+)? ?[[:alpha:]]* ?\.\.+ ?\d)"};
  if (!range.matches(item)) return {item};
  const std::size_t dots = item.find("..");
  const std::uint64_t first = parse_size(trim(item.substr(0, dots)));
  const std::uint64_t last = parse_size(trim(item.substr(item.find_first_not_of('.', dots))));
  if (first == 0)
    throw InputError(
        fmt::format("'{}': a range doubles, so it cannot start at 0. List the values "
                    "with commas, as in 0,1,2",
                    item));
  if (first > last) throw InputError(fmt::format("'{}': give the smaller value first", item));
  std::vector<std::string> values{std::to_string(first)};
  for (std::uint64_t value = first; value <= last / 2;)
    values.push_back(std::to_string(value *= 2));
  if (values.back() != std::to_string(last)) {
    record.notices.push_back(
        fmt::format("--vary: a range doubles, so {} ends at {}. To test {} "
                    "too, add it after a comma",
                    item, values.back(), last));
  }
  return values;
}

VariedName parse_varied_name(const std::string& text, RecordOptions& record) {
  static const BuiltInRegex word{R"(^[[:alpha:]][[:alnum:]_-]*$)"};
  const auto [name, list] = split_at_equals(text, "NAME=A,B,C or NAME=FIRST..LAST");
  VariedName varied{std::string{trim(name)}};
  varied.name.erase(0, varied.name.find_first_not_of('-'));
  if (!word.matches(varied.name)) {
    throw InputError(fmt::format(
        "the name '{}' must start with a letter, and hold only letters, digits, _ and -", name));
  }
  const std::vector<std::string> items = texts_of(split(list, ','), trim);
  if (items.empty() || contains(items, ""))
    throw InputError(fmt::format("'{}' has an empty value", text));
  for (const std::string& item : items) {
    for (const std::string& value : values_of_item(item, record)) add_once(varied.values, value);
    if (varied.values.size() > max_variants)
      throw InputError(fmt::format("{} has more than {} values", varied.name, max_variants));
  }
  return varied;
}

std::string variable_of(const std::string& name) {
  return variables_for({{name, ""}}).begin()->first;
}

bool uses_variable(const std::string& text, const std::string& variable) {
  const auto ends_at = [&](std::size_t end) {
    return std::isalnum(static_cast<unsigned char>(text[end])) == 0 && text[end] != '_';
  };
  std::size_t at = text.find(variable);
  while (at != std::string::npos && !ends_at(at + variable.size()))
    at = text.find(variable, at + 1);
  return at != std::string::npos;
}

// Variants that the command cannot tell apart would all pass for one another.
void check_placeholder(const std::string& name, const RunOptions& options) {
  constexpr auto of_hooks =
      names("end", "device", "case", "attempt", "fault", "run", "command_pid");
  const std::string variable = variable_of(name);
  const std::string usual = lower_case(variable.substr(variable.find('_') + 1));
  if (is_placeholder(usual) || contains(of_hooks, usual))
    throw InputError(fmt::format("--vary {}: pairqual sets this itself; use another name", name));
  std::string text;
  for (const std::vector<std::string>& program : programs_of(options))
    text += join(program, " ") + " ";
  if (text.find("${" + name + "}") != std::string::npos) {
    throw InputError(fmt::format(
        "--vary {0}: in ${{{0}}}, the $ would stay in front of the value, and a shell would read "
        "another variable. Write {{{0}}} or ${1}",
        name, variable));
  }
  if (text.find("{" + name + "}") != std::string::npos ||
      uses_variable(text + options.fleet.supervision.before, variable))
    return;
  throw InputError(fmt::format(
      "--vary {0}: the command has no {{{0}}}, so every variant would run the same test. Put "
      "{{{0}}} where the value belongs",
      name));
}

}  // namespace

Flag& declare_vary_flag(Flags& flags, const char* help, VariedNames& into, RecordOptions& record) {
  return flags.values("--vary", "NAME=A,B,...", help, [&](const std::string& text) {
    VariedName varied = parse_varied_name(text, record);
    if (contains(into, variable_of(varied.name),
                 [](const VariedName& one) { return variable_of(one.name); })) {
      throw InputError(fmt::format("{} is given more than once; list all its values in one --vary",
                                   varied.name));
    }
    into.push_back(std::move(varied));
  });
}

std::vector<Variant::Values> product_of(const VariedNames& varied) {
  std::vector<Variant::Values> all(1);
  for (const VariedName& one : varied) {
    if (all.size() * one.values.size() > max_variants) {
      throw InputError(
          fmt::format("--vary: the values make more than {} variants of a case", max_variants));
    }
    for (const Variant::Values& others : std::exchange(all, {})) {
      for (const std::string& value : one.values) all.emplace_back(others)[one.name] = value;
    }
  }
  return all;
}

void check_hooks(const VariedNames& varied, const RunOptions& options) {
  const SupervisionSettings& hooks = options.fleet.supervision;
  const std::string text = fmt::format(" {} {} {}", hooks.before, hooks.after, hooks.collector);
  for (const VariedName& one : varied) {
    const std::size_t at = text.find("{" + one.name + "}");
    const std::string variable = variable_of(one.name);
    // A hook may well copy the value into a variable of its own.
    if (at == std::string::npos || (text[at - 1] == '$' && uses_variable(text, variable))) continue;
    throw InputError(
        fmt::format("--vary {0}: {{{0}}} is not replaced in --before, --after and --on-fault. "
                    "Write ${1} there",
                    one.name, variable));
  }
}

void vary_command(const VariedNames& varied, RunOptions& options) {
  if (varied.empty()) return;
  check_hooks(varied, options);
  for (const VariedName& one : varied) check_placeholder(one.name, options);
  const Workload plain = std::exchange(options.record.workloads, {}).front();
  options.plan.cases.clear();
  for (const Variant::Values& values : product_of(varied)) {
    const Variant variant{values};
    const Workload& workload =
        options.record.workloads.emplace_back(command_variant(plain, variant));
    options.plan.cases.push_back({.name = workload.case_name});
    options.plan.varied[workload.case_name] = {variant};
  }
}

}  // namespace pairqual

#include "harness/cli/recipe.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "base/regex.hpp"
#include "base/sorted.hpp"
#include "base/text.hpp"
#include "harness/access/grant.hpp"
#include "harness/cli/shipped_recipes.hpp"
#include "harness/exec/command_words.hpp"
#include "reports/input/text_file.hpp"

namespace pairqual {
namespace {

using RecipeWords = std::vector<std::string>;

struct RecipeLine : ConfigEntry {
  std::string place;  // for messages
};
using Recipe = std::vector<RecipeLine>;

// The lines that are no flags.
constexpr auto command_lines = names("command", "program", "launcher");

std::string shipped_names() {
  return join(texts_of(shipped_recipes(), &ShippedRecipe::name), ", ");
}

// These flags add to a recipe's value, so that what it knows of its tool is not lost. Gives what
// joins the two values, or nothing for a flag that replaces the recipe's.
std::string_view joint_of(std::string_view name) {
  if (name == "pairs") return ",";
  return contains(names("fault-pattern", "skip-pattern", "error-pattern"), name) ? "|" : "";
}

std::string recipe_text(const std::string& name) {
  const std::span shipped = shipped_recipes();
  const auto found = std::ranges::find(shipped, name, &ShippedRecipe::name);
  if (found != shipped.end()) return std::string{found->text};
  std::error_code ignored;
  if (name.find('/') != std::string::npos || std::filesystem::is_regular_file(name, ignored))
    return read_text_file(name).text;
  const auto valid = transformed(shipped, &ShippedRecipe::name);
  throw InputError(unknown_name_text("recipe", name, valid));
}

// With the lines of the shipped recipe that it starts from, if it names one.
Recipe read_recipe(const std::string& name) {
  Recipe recipe;
  std::string base;
  for (const ConfigEntry& entry : parse_config(recipe_text(name), name)) {
    const std::string place = fmt::format("{}:{}", name, entry.line);
    const bool once = entry.name == "recipe" || contains(command_lines, entry.name);
    if (once && entry.value.value_or("").empty())
      throw InputError(fmt::format("{}: {} needs a value", place, entry.name));
    if (once &&
        (entry.name == "recipe" ? !base.empty() : contains(recipe, entry.name, &RecipeLine::name)))
      throw InputError(fmt::format("{}: {} is given more than once", place, entry.name));
    if (contains(names("config", "resume", "baseline"), entry.name))
      throw InputError(fmt::format("{}: a recipe cannot have --{}", place, entry.name));
    if (entry.name != "recipe") {
      recipe.push_back({entry, place});
    } else if (!contains(shipped_recipes(), base = entry.value.value(), &ShippedRecipe::name)) {
      throw InputError(
          fmt::format("{}: '{}' is not a shipped recipe; valid: {}", place, base, shipped_names()));
    }
  }
  if (base.empty()) return recipe;
  Recipe inherited = read_recipe(base);
  std::erase_if(inherited, [&](const RecipeLine& line) {
    const auto own = std::ranges::find(recipe, line.name, &RecipeLine::name);
    if (own == recipe.end()) return false;
    if (const std::string_view joint = joint_of(line.name); !joint.empty() && own->value)
      own->value = fmt::format("{}{}{}", line.value.value_or(""), joint, *own->value);
    return true;
  });
  recipe.insert(recipe.begin(), inherited.begin(), inherited.end());
  return recipe;
}

// Replaces each ${NAME:-DEFAULT}. The default may hold a placeholder.
std::string with_variables(std::string_view text) {
  static const BuiltInRegex variable{R"(\$\{\w+:-(?:[^{}]|\{\w+\})*\})"};
  std::string filled;
  while (const auto found = variable.find(text)) {
    const std::size_t start = found->data() - text.data();
    const std::string_view inside = found->substr(2, found->size() - 3);
    const std::size_t mark = inside.find(":-");
    const std::string value =
        process_variable(std::string{inside.substr(0, mark)}.c_str()).value_or("");
    filled += text.substr(0, start);
    filled += value.empty() ? inside.substr(mark + 2) : std::string_view{value};
    text.remove_prefix(start + found->size());
  }
  return filled += text;
}

// The words of that line, with `program` for the word {program}. None if there is no such line.
RecipeWords words_of_line(const Recipe& recipe, std::string_view name,
                          const RecipeWords& program = {}) {
  const auto line = std::ranges::find(recipe, name, &RecipeLine::name);
  if (line == recipe.end()) return {};
  RecipeWords words;
  try {
    for (std::string& word : split_words(with_variables(line->value.value_or("")))) {
      if (word != "{program}") {
        words.push_back(std::move(word));
      } else if (program.empty()) {
        throw InputError("this recipe needs your program: pairqual exec [FLAGS] -- PROGRAM...");
      } else {
        words.insert(words.end(), program.begin(), program.end());
      }
    }
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", line->place, error.what()));
  }
  return words;
}

// As split_words() reads them.
std::string one_text(RecipeWords words) {
  for (std::string& word : words) {
    if (word.empty() || word.find_first_of(" \t\n'\"") != std::string::npos)
      word = "'" + join(split(word, '\''), "'\"'\"'") + "'";
  }
  return join(words, " ");
}

bool is_launcher_word(const std::string& word) {
  static const BuiltInRegex launcher{
      R"((?:^|/)(?:(?:mpirun|mpiexec)(?:\.\w+)?|orterun|prterun|srun)$)"};
  return launcher.matches(word);
}

// Among a launcher's own flags, only a path shows which word is the program.
std::string name_of_program(const RecipeWords& program, const std::string& recipe) {
  const auto launcher = std::ranges::find_if(program, is_launcher_word);
  const auto found = launcher == program.end()
                         ? program.begin()
                         : std::find_if(launcher + 1, program.end(), [](const std::string& word) {
                             std::error_code ignored;
                             const auto status = std::filesystem::status(word, ignored);
                             return is_regular_file(status) &&
                                    (status.permissions() & std::filesystem::perms::owner_exec) !=
                                        std::filesystem::perms::none;
                           });
  return found == program.end() ? std::filesystem::path{recipe}.stem()
                                : std::filesystem::path{*found}.filename();
}

bool is_told_its_direction(const RecipeWords& program) {
  const std::string text = join(program, " ");
  return text.find("{initiator_position}") != std::string::npos ||
         text.find("{target_position}") != std::string::npos;
}

RecipeWords with_launcher(const Recipe& recipe, const RecipeWords& own) {
  if (own.empty() || std::ranges::any_of(own, is_launcher_word)) return own;
  RecipeWords program = words_of_line(recipe, "launcher");
  program.insert(program.end(), own.begin(), own.end());
  return program;
}

RecipeWords command_around(const Recipe& recipe, const RecipeWords& own) {
  const auto command = std::ranges::find(recipe, "command", &RecipeLine::name);
  if (command == recipe.end()) return with_launcher(recipe, own);
  if (!own.empty() && command->value.value().find("{program}") == std::string::npos)
    throw InputError(command->place + ": it has no {program}, so it takes no program of yours");
  return words_of_line(recipe, "command", with_launcher(recipe, own));
}

// Turns the lines about the command into `words`, and completes the flags that speak of it.
void build_command(Recipe& recipe, const std::string& name, RecipeWords& words) {
  const RecipeWords own = words.empty() ? words_of_line(recipe, "program") : words;
  words = command_around(recipe, own);
  if (!contains(recipe, "default-name", &RecipeLine::name))
    recipe.push_back({{0, "default-name", "{name}"}, name});
  for (RecipeLine& line : recipe) {
    if (line.name == "server")
      line.value = one_text(words_of_line(recipe, "server", with_launcher(recipe, own)));
    if (line.name == "default-name" && line.value)
      line.value = fill_placeholders(*line.value, {{"name", name_of_program(own, name)}});
    if (line.name == "undirected" && is_told_its_direction(own)) line.value = "false";
  }
}

// The same where each --step, or else each of the recipe's own, has a program. Gives whether any
// does.
bool build_steps(Recipe& recipe, GivenFlags& given) {
  std::vector<std::string*> steps;
  for (GivenFlag& flag : given) {
    if (flag.name == "--step") steps.push_back(&flag.value.value());
  }
  const bool typed = !steps.empty();
  for (RecipeLine& line : recipe) {
    if (!typed && line.name == "step" && line.value) steps.push_back(&*line.value);
  }
  if (steps.empty()) return false;
  bool all_told = true;
  for (std::string* const step : steps) {
    const auto [name, text] = split_at_equals(*step, "NAME=COMMAND");
    const RecipeWords own = split_words(text);
    all_told = all_told && is_told_its_direction(own);
    *step = name + "=" + one_text(command_around(recipe, own));
  }
  for (const RecipeLine& line : recipe) {
    if (line.name == "server" && line.value.value_or("").find("{program}") != std::string::npos)
      throw InputError(line.place + ": this server runs your program, so --step cannot be used");
  }
  std::erase_if(recipe,
                [&](const RecipeLine& line) { return all_told && line.name == "undirected"; });
  return true;
}

}  // namespace

void declare_recipe_flag(Flags& flags) {
  flags.value("--recipe", "NAME",
              "The flags and the command for a known tool: a file, or " + shipped_names(),
              [](const std::string& name) {
                if (name.empty()) throw InputError("the value is empty");
              });
}

void apply_recipe(const Flags& flags, GivenFlags& given, std::vector<std::string>& words) {
  const auto flag = std::ranges::find(given, "--recipe", &GivenFlag::name);
  // Those two take no other flag, which is said later.
  if (flag == given.end() || has_flag(given, "--resume") || has_flag(given, "--baseline")) return;
  const std::string name = flag->value.value();
  given.erase(flag);
  Recipe recipe = read_recipe(name);
  // Who gives a server gives both commands in full.
  if (has_flag(given, "--server")) {
    std::erase_if(recipe, [](const RecipeLine& line) {
      return line.name == "server" || contains(command_lines, line.name);
    });
  }
  if (!build_steps(recipe, given)) build_command(recipe, name, words);

  const GivenFlags users = given;
  for (RecipeLine& line : recipe) {
    if (contains(command_lines, line.name)) continue;
    const Flag& declared = flags.named(line.name, line.place);
    const auto own = std::ranges::find(users, declared.long_name(), &GivenFlag::name);
    const std::string_view joint = joint_of(line.name);
    if (own != users.end()) {
      if (joint.empty() || !line.value) continue;
      line.value = fmt::format("{}{}{}", *line.value, joint, own->value.value());
      std::erase_if(given, [&](const GivenFlag& one) { return one.name == own->name; });
    }
    set_from_file(declared, line, line.place, given);
  }
}

}  // namespace pairqual

#include "matrix/records/workload.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "matrix/records/job_marks.hpp"

namespace pairqual {
namespace {

struct ShapingFlag {
  std::string_view name;
  // Giving this value is the same as giving none. It was the first default, and must not follow a
  // later one.
  std::string_view plain;
};

constexpr std::array<ShapingFlag, 18> shaping_flags{{{"backend", "verbs"},
                                                     {"provider", ""},
                                                     {"memory", "host"},
                                                     {"mtu", "automatic"},
                                                     {"gid-index", "automatic"},
                                                     {"qp-timeout", "14"},
                                                     {"retry-count", "6"},
                                                     {"sl", "0"},
                                                     {"tclass", "0"},
                                                     {"pkey-index", "0"},
                                                     {"rdma-cm", "no"},
                                                     {"subnet", ""},
                                                     {"interface", ""},
                                                     {"no-relaxed-ordering", "no"},
                                                     {"bw-size", "65536"},
                                                     {"bw-qps", "2"},
                                                     {"bw-depth", "128"},
                                                     {"bw-time", "0.5s"}}};

// One spelling for 1K and 1024, and for a list in any order.
std::string usual_spelling(std::string_view flag, const std::string& value) {
  try {
    return flag == "bw-time" ? fmt::format("{:g}s", parse_duration(value).count())
                             : std::to_string(parse_size(value));
  } catch (const InputError&) {
    std::vector<std::string> items = texts_of(split(value, ','), trim);
    std::ranges::sort(items);
    return join(items, ",");
  }
}

Interned digest_of(std::string_view case_name, const Workload::Texts& parts,
                   const Workload::Texts& filter = {}) {
  std::string text{case_name.substr(0, case_name.find('/'))};
  for (const Workload::Texts* texts : {&parts, &filter}) {
    for (const auto& [name, value] : *texts)
      text += fmt::format("\n{} {} {}", name, value.size(), value);
  }
  return fmt::format("{:016x}", stable_hash(text));
}

// Not shell_word, whose choice of quotes may change.
std::string one_line(std::vector<std::string> words) {
  for (std::string& word : words) {
    if (word.empty() || word.find_first_of(" '") != std::string::npos)
      word = "'" + join(split(word, '\''), "'\\''") + "'";
  }
  return join(words, " ");
}

bool selects_tests(std::string_view variable, const std::string& value) {
  if (variable != "PYTEST_ADDOPTS") return !value.empty() && value != "*";
  return std::ranges::any_of(split(value, ' '), [](const std::string& word) {
    return word.starts_with("-k") || word.starts_with("-m") || word.starts_with("--deselect") ||
           word.starts_with("--ignore") || word.find("::") != std::string::npos;
  });
}

// The recipes of release aae87a9 gave a --name of their own, which is not the user's word. Copies
// of them are still in use.
bool is_named_by_the_user(const Workload::Texts& flags, std::span<const std::string> words) {
  const auto name = flags.find("name");
  if (name == flags.end()) return false;
  if (flags.contains("default-name")) return true;
  const auto pass = flags.find("pass-pattern");
  const bool by_googletest_recipe = pass != flags.end() && pass->second == R"(\[ +OK \])" &&
                                    words.size() > 3 &&
                                    join(words.last(3).first(2), " ") == "-n 2" &&
                                    ("/" + words.back()).ends_with("/" + name->second);
  return !by_googletest_recipe && !name->second.starts_with("perftest.gpu");
}

Workload::Texts command_parts(const Workload::Texts& flags, std::span<const std::string> words,
                              const JobMarks& marks) {
  Workload::Texts parts{{"command", one_line(marks.removed_from(words))}};
  for (const char* flag : {"server", "step"}) {
    const auto given = flags.find(flag);
    if (given == flags.end()) continue;
    std::vector<std::string> own = split(given->second, ' ');
    std::erase(own, "");
    parts[flag] = join(marks.removed_from(own), " ");
  }
  return parts;
}

}  // namespace

Interned Workload::unfiltered_digest() const {
  return digest_of(variant.removed_from(case_name), parts);
}

bool takes_bandwidth_shape(std::string_view case_name) {
  return case_name.starts_with("bw.") || case_name.starts_with("load.") ||
         case_name.substr(0, case_name.find('[')) == "stream.verified";
}

bool gives_a_shape(Variant variant) {
  return std::ranges::any_of(variant.values(), [](const auto& entry) {
    return entry.first.ends_with("size") || entry.first.ends_with("qps") ||
           entry.first.ends_with("depth");
  });
}

Workload case_workload(const std::string& case_name, const Workload::Texts& flags,
                       const std::string& steps, const Workload::Texts& shape) {
  Workload workload{.case_name = case_name, .parts = shape};
  for (const auto& [name, plain] : shaping_flags) {
    const auto given = flags.find(std::string{name});
    const bool of_bandwidth = name.starts_with("bw-") || name == "no-relaxed-ordering";
    if (given == flags.end() || (of_bandwidth && !takes_bandwidth_shape(case_name))) continue;
    std::string value = usual_spelling(name, given->second);
    if (value != plain && value != "automatic") workload.parts[given->first] = std::move(value);
  }
  if (!steps.empty()) {
    workload.earlier_digest = digest_of(case_name, workload.parts);
    workload.parts["steps"] = steps;
  }
  workload.digest = digest_of(case_name, workload.parts);
  return workload;
}

Workload command_workload(const std::string& case_name, const Workload::Texts& flags,
                          std::span<const std::string> command, const Workload::Texts& environment,
                          LookAtPath look) {
  const auto divider = std::ranges::find(command, "--");
  const std::span words{divider == command.end() ? divider : divider + 1, command.end()};
  const auto out = std::find(command.begin(), divider, "--out");
  const std::string run_directory = divider - out > 1 ? out[1] : "";

  JobMarks marks = job_marks(environment, run_directory);
  marks.look = look;
  const bool named = is_named_by_the_user(flags, words);
  Workload workload{case_name};
  (named ? workload.named_parts : workload.parts) = command_parts(flags, words, marks);
  for (const std::string_view variable : test_filter_variables) {
    const auto set = environment.find(std::string{variable});
    if (set != environment.end() && selects_tests(variable, set->second))
      workload.filter.insert(*set);
  }
  workload.digest = digest_of(case_name, workload.parts, workload.filter);
  if (named) return workload;
  const Interned earlier = digest_of(
      case_name, command_parts(flags, words, recorded_job_marks(environment, run_directory)),
      workload.filter);
  if (earlier != workload.digest) workload.earlier_digest = earlier;
  return workload;
}

Workload command_variant(Workload plain, Variant variant) {
  plain.parts["vary"] = variant.text();
  plain.digest = digest_of(plain.case_name, plain.parts, plain.filter);
  plain.earlier_digest = {};
  plain.case_name = variant.added_to(plain.case_name);
  plain.variant = variant;
  return plain;
}

Interned named_digest(std::string_view case_name) {
  return digest_of(case_name, {});
}

}  // namespace pairqual

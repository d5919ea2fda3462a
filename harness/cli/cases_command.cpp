#include <fmt/format.h>

#include "base/fields.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "harness/cli/flag_groups.hpp"

namespace pairqual {
namespace {

struct Listing {
  std::string name;
  Level level = Level::quick;
  std::uint64_t memory_bytes = 0;
  std::string purpose;

  void fields(auto& field) { BY_NAME(field, name, level, memory_bytes, purpose); }
};

ExitCode list_cases(Arguments arguments) {
  Flags flags{
      "cases",
      "List the cases, with their level, the memory that each device needs, and their purpose."};
  CaseFlags choice;
  bool as_json = false;
  choice.declare(flags);
  flags.table_or_json(as_json);
  flags.parse(arguments);

  std::vector<Listing> listings;
  std::string table = fmt::format("{:<24}{:<10}{:>10}  {}\n", "CASE", "LEVEL", "MEMORY", "PURPOSE");
  for (const Case& workload : choice.chosen(Level::by_name)) {
    listings.push_back({workload.name, workload.level, memory_needed(workload), workload.purpose});
    table += fmt::format("{:<23} {:<10}{:>10}  {}\n", workload.name, name_of(workload.level),
                         format_size(memory_needed(workload)), workload.purpose);
  }
  print_result(as_json ? to_json(listings) + "\n" : printable(table));
  return ExitCode::pass;
}

const Command cases_command{"cases", list_cases, "List the cases"};

}  // namespace
}  // namespace pairqual

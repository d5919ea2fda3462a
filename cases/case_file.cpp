#include <fmt/format.h>

#include <map>

#include "base/fields.hpp"
#include "base/hash.hpp"
#include "base/json.hpp"
#include "cases/builder.hpp"
#include "cases/catalogue.hpp"

namespace pairqual {
namespace {

// A number of bytes, or a string such as "64K".
struct Size {
  std::uint64_t bytes = 0;

  void json(JsonCursor& cursor) {
    if (!cursor.holds_text()) return cursor.value(bytes);
    std::string text;
    cursor.value(text);
    try {
      bytes = parse_size(text);
    } catch (const InputError& error) {
      cursor.reject(error.what());
    }
  }
};

struct StepText {
  std::string id;
  std::string op;
  std::string of;
  std::vector<std::string> after;
  std::optional<Size> bytes;
  Size chunk;
  Size source_offset;
  Size destination_offset;
  Transfer what;

  void fields(auto& field) {
    field("id", id);
    field.required("op", op);
    if (op == "read-back" || op == "consume") return field.required("of", of);
    BY_NAME(field, after, bytes, chunk, source_offset, destination_offset);
    field("domain", what.domain);
    field("by", what.by);
    field("first_queue", what.posting.first_queue);
    field("queues", what.posting.queues);
    field("segments", what.posting.segments);
    field("inline", what.posting.send_inline);
    field("fence", what.posting.fence);
    field("measure", what.posting.measure);
  }
};

struct CaseText {
  std::string name;
  std::string purpose = "From a case file";
  std::vector<Domain> domains{Domain{}};
  std::vector<StepText> steps;

  void fields(auto& field) {
    field.required("name", name);
    BY_NAME(field, purpose, domains);
    field.required("steps", steps);
  }
};

struct FileText {
  std::vector<CaseText> cases;

  void fields(auto& field) { field.required("cases", cases); }
};

// Puts the field's name in front of any complaint about it.
template <class Body>
auto within(const std::string& field, Body body) {
  try {
    return body();
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", field, error.what()));
  }
}

using StepIds = std::map<std::string, StepIndex>;

StepIndex earlier_step(const StepIds& ids, const std::string& id) {
  if (const auto found = ids.find(id); found != ids.end()) return found->second;
  throw InputError(fmt::format("no earlier step has the id '{}'", id));
}

StepIndex add_step(CaseBuilder& c, const StepText& step, const StepIds& ids,
                   const std::string& field) {
  if (step.op == "read-back" || step.op == "consume") {
    return within(field + ".of", [&] {
      const StepIndex input = earlier_step(ids, step.of);
      return step.op == "consume" ? c.consume(input) : c.read_back(input);
    });
  }
  const Action action = within(field + ".op", [&] {
    try {
      return parse_operation(step.op);
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}, read-back, consume", error.what()));
    }
  });
  if (!step.bytes) throw InputError(field + ": the field 'bytes' is missing");
  Transfer what = step.what;
  what.bytes = step.bytes->bytes;
  what.posting.chunk = step.chunk.bytes;
  what.source_lead = step.source_offset.bytes;
  what.destination_lead = step.destination_offset.bytes;
  for (const std::string& id : step.after) {
    what.after.push_back(within(field + ".after", [&] { return earlier_step(ids, id); }));
  }
  return within(field, [&] { return c.transfer(action, what); });
}

// Stored histories depend on this text. Add a new field to it only where a step sets that field.
std::uint64_t hash_of_steps(const CaseText& text) {
  std::string all;
  for (const Domain& domain : text.domains)
    all += fmt::format("{} {}\n", domain.queues, domain.depth);
  std::map<std::string, std::size_t> positions;
  for (const StepText& step : text.steps) {
    const Posting& posting = step.what.posting;
    all += fmt::format("{} {} {} {} {} {} {} {} {} {} {} {} {}", step.op,
                       step.bytes.value_or(Size{}).bytes, step.chunk.bytes,
                       step.source_offset.bytes, step.destination_offset.bytes, step.what.domain,
                       name_of(step.what.by), posting.first_queue, posting.queues, posting.segments,
                       posting.send_inline, posting.fence, name_of(posting.measure));
    if (!step.of.empty()) all += fmt::format(" of {}", positions.at(step.of));
    for (const std::string& id : step.after) all += fmt::format(" after {}", positions.at(id));
    all += '\n';
    positions[step.id] = &step - text.steps.data();
  }
  return stable_hash(all);
}

Case build_case(const CaseText& text, const std::string& field) {
  constexpr std::string_view allowed =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
  if (text.name.empty() || text.name.find_first_not_of(allowed) != std::string::npos) {
    throw InputError(field + ".name: use letters, digits, '.', '_' and '-'");
  }
  if (text.steps.empty()) throw InputError(field + ".steps: a case needs at least one step");
  CaseBuilder c{text.name, Level::full, text.purpose};
  for (std::size_t index = 0; index < text.domains.size(); ++index) {
    within(fmt::format("{}.domains[{}]", field, index),
           [&] { return c.open(text.domains[index]); });
  }
  StepIds ids;
  for (std::size_t index = 0; index < text.steps.size(); ++index) {
    const StepText& step = text.steps[index];
    const std::string step_field = fmt::format("{}.steps[{}]", field, index);
    const StepIndex added = add_step(c, step, ids, step_field);
    within(step_field, [&] { return c.verify(added); });
    if (!step.id.empty() && !ids.emplace(step.id, added).second) {
      throw InputError(fmt::format("{}.id: '{}' is used twice", step_field, step.id));
    }
  }
  Case built = within(field, [&] { return c.build(); });
  built.origin = Origin::file;
  built.written_steps = hash_of_steps(text);
  return built;
}

}  // namespace

std::vector<Case> parse_case_file(std::string_view text) {
  const auto file = from_json<FileText>(text, UnknownFields::refuse);
  if (file.cases.empty()) throw InputError("cases: the list is empty");
  std::vector<Case> cases;
  for (const CaseText& written : file.cases) {
    cases.push_back(build_case(written, fmt::format("cases[{}]", cases.size())));
  }
  return cases;
}

}  // namespace pairqual

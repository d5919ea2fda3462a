// What a case really tested in one run. Stored histories depend on these digests: a command must
// give the same one in every release, or its new passes would not clear its old failures.
#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>

#include "base/enum_names.hpp"
#include "base/fields.hpp"
#include "base/interned.hpp"
#include "matrix/records/variant.hpp"

namespace pairqual {

struct Workload {
  using Texts = std::map<std::string, std::string>;

  Interned case_name;
  Interned digest;  // of the case's name, `parts` and `filter`
  // What is derived for the same command in a run of a release that stored no workloads, and so
  // neither a case file's steps nor the job's temporary folder. Empty if that is `digest`.
  Interned earlier_digest;
  // What is left at its default is absent, so a new kind of part changes no older digest.
  Texts parts;
  Texts filter;  // the environment variables that choose a program's tests
  // With --name, the parts that it would have had without. They are not in the digest.
  Texts named_parts;
  // Set by a history, and not stored: which failed command its name would stand for is in doubt.
  bool name_is_ambiguous = false;
  Variant variant;  // `case_name` has it too, as the plan does

  [[nodiscard]] Interned unfiltered_digest() const;

  void fields(auto& field) {
    field.required("case", case_name);
    field.unless_empty("variant", variant);
    field.required("digest", digest);
    field.unless_empty("earlier_digest", earlier_digest);
    field.unless_empty("parts", parts);
    field.unless_empty("filter", filter);
    field.unless_empty("named_parts", named_parts);
  }
};

inline constexpr auto test_filter_variables =
    names("GTEST_FILTER", "GTEST_ALSO_RUN_DISABLED_TESTS", "GTEST_SHARD_INDEX",
          "GTEST_TOTAL_SHARDS", "TESTBRIDGE_TEST_ONLY", "PYTEST_ADDOPTS");

// Whether --bw-size and its like shape a case of the catalogue.
bool takes_bandwidth_shape(std::string_view case_name);
// Whether a variant does so.
bool gives_a_shape(Variant variant);

// A case of `run`. `flags` are those that were given, by name without dashes, so that a default
// may change. `steps` identifies those of a case file; any other case's name does that,
// with the `shape` that --vary has given to lat.*.
Workload case_workload(const std::string& case_name, const Workload::Texts& flags,
                       const std::string& steps = {}, const Workload::Texts& shape = {});

// What is found at a path. Each part is false or empty if it is not so, or not known.
struct PathFacts {
  bool is_folder = false;
  bool is_private = false;  // only its owner has any rights
  std::string content;      // a digest, for a regular file
};
using LookAtPath = PathFacts (*)(const std::string&);

// The case of `exec`. `command` is all of pairqual's own, with the user's after "--". `look` is
// null for a stored run, whose temporary files are gone.
Workload command_workload(const std::string& case_name, const Workload::Texts& flags,
                          std::span<const std::string> command, const Workload::Texts& environment,
                          LookAtPath look = nullptr);

// One of its variants.
Workload command_variant(Workload plain, Variant variant);

// The digest of a test that is known by its name alone: an imported one, or `exec --name NAME`.
// NAME/Suite.Test has that of NAME.
Interned named_digest(std::string_view case_name);

}  // namespace pairqual

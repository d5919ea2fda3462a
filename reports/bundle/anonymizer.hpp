// Replaces a run's host names and addresses, each by the same alias wherever it occurs.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "matrix/records/evidence.hpp"
#include "reports/bundle/address_aliases.hpp"

namespace pairqual {

class Anonymizer {
 public:
  // Learns the run's hosts, which become host1, host2... in their natural order.
  explicit Anonymizer(const StoredRun& run);

  // A name counts as a whole word in any letter case, with or without its domain.
  std::string text(std::string_view original, NewAddresses new_addresses = NewAddresses::replace);

  // Every text in the record, found through its fields(), so that a new field cannot be missed.
  void rewrite(RunRecord& record);
  void rewrite(Attempt& attempt);
  // Also drops raw device contexts, which hold addresses in layouts that only their vendor knows.
  void rewrite(Evidence& evidence);

  // Each host's alias, by its real name.
  [[nodiscard]] const std::map<std::string, std::string>& hosts() const { return hosts_; }

 private:
  [[nodiscard]] std::optional<Replacement> host_at_start_of(std::string_view text) const;

  std::map<std::string, std::string> hosts_;
  std::map<std::string, std::string> spellings_;  // in lower case, short forms too
  std::size_t longest_spelling_ = 0;
  AddressAliases addresses_;
};

}  // namespace pairqual

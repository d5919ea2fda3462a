// Replaces a run's host names and addresses, each by the same alias wherever it occurs.
#pragma once

#include <bitset>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "matrix/records/evidence.hpp"
#include "reports/bundle/address_aliases.hpp"

namespace pairqual {

class Anonymizer {
 public:
  // Learns the run's hosts, which become host1, host2... in their natural order. Spellings that
  // `unified` gives the same name are one host.
  explicit Anonymizer(const StoredRun& run, const std::map<std::string, std::string>& unified = {});

  // A name counts in any letter case, with or without its domain, and inside a longer word.
  std::string text(std::string_view original, NewAddresses new_addresses = NewAddresses::replace);

  // Every text in the record, found through its fields(), so that a new field cannot be missed.
  void rewrite(RunRecord& record);
  void rewrite(Attempt& attempt);
  // Also drops raw device contexts, which hold addresses in layouts that only their vendor knows.
  void rewrite(Evidence& evidence);

  // Each host's alias, by its real name.
  [[nodiscard]] const std::map<std::string, std::string>& hosts() const { return hosts_; }

 private:
  void add_spelling(std::string_view name, const std::string& alias);
  // `folded` is the text as the spellings are kept.
  std::optional<Replacement> name_at(std::string_view text, std::string_view folded,
                                     std::size_t index);
  std::optional<Replacement> host_list_at(std::string_view text, std::string_view folded,
                                          std::size_t index);

  std::map<std::string, std::string> hosts_;
  std::set<std::string, std::less<>> stems_;  // of the hosts' names, up to their first digit
  std::map<std::string, std::size_t> host_lists_;
  std::map<std::string, std::string, std::less<>> spellings_;  // short forms and domains too
  std::set<std::size_t, std::greater<>> spelling_sizes_;
  std::bitset<256> first_bytes_;  // of the spellings
  std::map<std::string, std::size_t> other_hosts_;
  AddressAliases addresses_;
};

}  // namespace pairqual

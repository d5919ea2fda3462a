#include "reports/bundle/anonymizer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/json.hpp"
#include "base/text.hpp"
#include "matrix/topology/device_name.hpp"

namespace pairqual {
namespace {

// In a program's output a word may also follow a colour code, or a line feed that is spelt \n.
bool may_start_word(std::string_view text, std::size_t index) {
  if (index == 0 || !is_alphanumeric(text[index - 1])) return true;
  if (index < 2) return false;
  if (text[index - 2] == '\\') return true;
  if (text[index - 1] != 'm') return false;
  const std::size_t bracket = text.find_last_not_of("0123456789;", index - 2);
  return bracket != std::string_view::npos && text[bracket] == '[';
}

// Stands in for JsonFields, and rewrites each string that a struct's fields() leads to.
class TextWalker {
 public:
  TextWalker(Anonymizer& anonymizer, NewAddresses new_addresses)
      : anonymizer_{anonymizer}, new_addresses_{new_addresses} {}

  void operator()(std::string_view key, auto& value) {
    constexpr auto versions =
        names("versions", "packages", "firmware", "driver_version", "provider", "kernel", "os");
    const bool is_version = std::ranges::find(versions, key) != versions.end();
    TextWalker{anonymizer_, is_version ? NewAddresses::keep : new_addresses_}.walk(value);
  }
  void required(std::string_view key, auto& value) { (*this)(key, value); }
  void unless_empty(std::string_view key, auto& value) { (*this)(key, value); }

 private:
  void walk(std::string& text) { text = anonymizer_.text(text, new_addresses_); }
  void walk(Interned& text) { text = anonymizer_.text(text.str(), new_addresses_); }
  void walk(AttemptId& id) { id = anonymizer_.text(id.str(), new_addresses_); }

  template <class T>
  void walk(Boxed<T>& value) {
    if (value) walk(*value);
  }

  template <class T>
  void walk(UsuallyEmpty<T>& values) {
    if (!values.empty()) walk(values.edit());
  }

  template <class T>
  void walk(std::optional<T>& value) {
    if (value) walk(*value);
  }

  template <class T>
  void walk(std::vector<T>& values) {
    for (T& value : values) walk(value);
  }

  template <class T>
  void walk(std::map<std::string, T>& values) {
    std::map<std::string, T> rewritten;
    for (auto& [key, value] : values) {
      walk(value);
      rewritten[anonymizer_.text(key, new_addresses_)] = std::move(value);
    }
    values = std::move(rewritten);
  }

  template <class T>
  void walk(T& value) {
    if constexpr (HasFields<T>) {
      value.fields(*this);
    } else {
      static_assert(
          (std::is_trivially_copyable_v<T> && !HasOwnJson<T>) || std::is_same_v<T, PairSet>,
          "this type may hold text, and needs a walk() of its own");
    }
  }

  Anonymizer& anonymizer_;
  NewAddresses new_addresses_;
};

std::vector<std::string> host_names(const StoredRun& run) {
  std::set<std::string> found;
  const auto add = [&](const std::string& device) { found.insert(DeviceName::parse(device).host); };
  for (const Inventory& inventory : run.record.inventories) {
    for (const HostInventory& host : inventory.hosts) found.insert(host.name);
    for (const MissingDevices& absent : inventory.missing_devices) {
      if (absent.host.empty()) found.insert(absent.missing.begin(), absent.missing.end());
    }
  }
  std::ranges::for_each(run.record.plan.devices, add);
  for (const UntestedDevice& untested : run.record.untested_devices) add(untested.device);
  for (const Attempt& attempt : run.attempts) {
    add(attempt.initiator);
    add(attempt.target);
  }
  found.erase("");
  std::vector<std::string> hosts{found.begin(), found.end()};
  std::ranges::sort(hosts, natural_less);
  return hosts;
}

// A number or a letter gives nothing away, and could not be told from the rest of a text.
std::set<std::string> switch_names(const RunRecord& record) {
  std::set<std::string> found;
  for (const Inventory& inventory : record.inventories) {
    for (const HostInventory& host : inventory.hosts) {
      for (const DeviceInventory& device : host.devices) found.insert(device.leaf_switch);
    }
  }
  std::erase_if(found, [](const std::string& name) { return name.size() < 3 || to_number(name); });
  return found;
}

// The length of the ".example.com" that the text starts with. One label alone is a file's suffix.
std::size_t domain_length(std::string_view text) {
  std::size_t length = 0;
  int labels = 0;
  for (; length + 1 < text.size() && text[length] == '.' && is_alphanumeric(text[length + 1]);
       ++labels) {
    ++length;
    while (length < text.size() && (is_alphanumeric(text[length]) || text[length] == '-')) ++length;
  }
  return labels >= 2 ? length : 0;
}

}  // namespace

Anonymizer::Anonymizer(const StoredRun& run) {
  const std::vector<std::string> hosts = host_names(run);
  for (const std::string& host : hosts) {
    const std::string alias = fmt::format("host{}", hosts_.size() + 1);
    hosts_[host] = spellings_[lower_case(host)] = alias;
    longest_spelling_ = std::max(longest_spelling_, host.size());
  }
  for (const std::string& host : hosts) {
    // A host that goes by its address has no short form.
    const std::string first_label = host.substr(0, host.find('.'));
    if (!to_number(first_label)) spellings_.try_emplace(lower_case(first_label), hosts_.at(host));
  }
  std::size_t switches = 0;
  for (const std::string& name : switch_names(run.record)) {
    spellings_.try_emplace(lower_case(name), fmt::format("switch{}", ++switches));
    longest_spelling_ = std::max(longest_spelling_, name.size());
  }
  // Versions and bare GUIDs are checked against the addresses that are known by then.
  RunRecord rehearsal = run.record;
  rewrite(rehearsal);
}

std::optional<Replacement> Anonymizer::host_at_start_of(std::string_view text) const {
  for (std::size_t length = std::min(longest_spelling_, text.size()); length > 0; --length) {
    if (length < text.size() && is_alphanumeric(text[length])) continue;
    const std::string word{text.substr(0, length)};
    const auto spelling = spellings_.find(lower_case(word));
    if (spelling == spellings_.end()) continue;
    // Two hosts whose names differ only in case stay two.
    const auto exact = hosts_.find(word);
    return Replacement{length + domain_length(text.substr(length)),
                       exact != hosts_.end() ? exact->second : spelling->second};
  }
  return std::nullopt;
}

std::string Anonymizer::text(std::string_view original, NewAddresses new_addresses) {
  std::string rewritten;
  for (std::size_t index = 0; index < original.size();) {
    std::optional<Replacement> replacement;
    if (may_start_word(original, index)) {
      const std::string_view rest = original.substr(index);
      replacement = host_at_start_of(rest);
      if (!replacement) replacement = addresses_.at_start_of(rest, new_addresses);
    }
    if (replacement) {
      rewritten += replacement->text;
      index += replacement->length;
    } else {
      rewritten += original[index++];
    }
  }
  return rewritten;
}

void Anonymizer::rewrite(RunRecord& record) {
  TextWalker{*this, NewAddresses::replace}("", record);
}

void Anonymizer::rewrite(Attempt& attempt) {
  TextWalker{*this, NewAddresses::replace}("", attempt);
}

void Anonymizer::rewrite(Evidence& evidence) {
  for (const End end : both_ends) {
    for (QueueEvidence& queue : evidence.ends[end].queues) {
      for (DeviceRecord& record : queue.device_view) {
        if (record.source == "ring" || record.raw_hex.empty()) continue;
        record.raw_hex.clear();
        record.unavailable = "left out of an anonymized bundle, because it holds addresses";
      }
    }
  }
  TextWalker{*this, NewAddresses::replace}("", evidence);
}

}  // namespace pairqual

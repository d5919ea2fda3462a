#include "reports/bundle/anonymizer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "base/json.hpp"
#include "base/regex.hpp"
#include "base/text.hpp"
#include "matrix/history/spellings.hpp"
#include "matrix/topology/cards.hpp"

namespace pairqual {
namespace {

constexpr std::size_t longest_label = 63;

// In a program's output a word may also follow a colour code, or a line feed that is spelt \n.
bool may_start_word(std::string_view text, std::size_t index) {
  if (index == 0 || !is_alphanumeric(text[index - 1])) return true;
  if (index < 2) return false;
  if (text[index - 2] == '\\') return true;
  if (text[index - 1] != 'm') return false;
  const std::size_t bracket = text.find_last_not_of("0123456789;", index - 2);
  return bracket != std::string_view::npos && text[bracket] == '[';
}

// Variables and tests that are named after a host have '_' for its '-'.
std::string folded_name(std::string_view text) {
  std::string folded = lower_case(text);
  std::ranges::replace(folded, '_', '-');
  return folded;
}

std::size_t leading_digits(std::string_view text) {
  return std::min(text.find_first_not_of("0123456789"), text.size());
}

// A very short name or a number is a part of countless words that have nothing to do with it.
bool counts_as_name(std::string_view text, std::size_t index, std::string_view name) {
  const bool is_number = leading_digits(name) == name.size();
  if (name.size() > 3 && !is_number) return true;
  const bool has_digit = name.find_first_of("0123456789") != std::string_view::npos;
  const std::size_t end = index + name.size();
  const char next = end < text.size() ? text[end] : ' ';
  if (is_number || name.size() == 1) return may_start_word(text, index) && !is_alphanumeric(next);
  // "n01ib0" and "vm0", but not "vmalloc", or "a1" in "a1b2c3".
  const bool could_be_hex = name.find_first_not_of("0123456789abcdef") == std::string_view::npos;
  if (has_digit && !could_be_hex && name.size() == 3) return true;
  const auto next_byte = static_cast<unsigned char>(next);
  return may_start_word(text, index) && !(could_be_hex && std::isxdigit(next_byte) != 0) &&
         (has_digit || std::isalpha(next_byte) == 0);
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
  [[nodiscard]] static bool reading() { return true; }
  void required(std::string_view key, auto& value) { (*this)(key, value); }
  void unless_empty(std::string_view key, auto& value) { (*this)(key, value); }

 private:
  void walk(std::string& text) { text = anonymizer_.text(text, new_addresses_); }
  void walk(Interned& text) { text = anonymizer_.text(text.str(), new_addresses_); }
  void walk(AttemptId& id) { id = anonymizer_.text(id.str(), new_addresses_); }
  void walk(Variant& variant) {
    Variant::Values values = variant.values();
    walk(values);
    variant = Variant{values};
  }

  template <class T>
  void walk(Boxed<T>& value) {
    if (value) walk(*value);
  }

  template <class T>
  void walk(UsuallyEmpty<T>& values) {
    if (!values.empty()) walk(values.edit());
  }

  template <class T>
  void walk(SharedList<T>& values) {
    walk(values.edit());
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
  std::set<std::string> found = host_names_of({&run, 1});
  for (const Inventory& inventory : run.record.inventories) {
    for (const MissingDevices& absent : inventory.missing_devices) {
      if (absent.host.empty()) found.insert(absent.missing.begin(), absent.missing.end());
    }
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
  constexpr std::size_t longest_domain = 255;
  static const BuiltInRegex labels{R"(^(?:\.[[:alnum:]][[:alnum:]-]*){2,})"};
  static const BuiltInRegex suffix{R"((?:\.(?:log|txt|out|err|json|xml|csv|tar|gz|\d+))+$)"};
  if (!text.starts_with('.')) return 0;
  std::string_view domain = labels.find(text.substr(0, longest_domain)).value_or("");
  domain.remove_suffix(suffix.find(domain).value_or("").size());
  return std::ranges::count(domain, '.') >= 2 ? domain.size() : 0;
}

// mpirun labels each block that it passes on, also one that starts inside an address or a name.
// This moves the rest of such a word to its beginning.
std::string with_words_rejoined(std::string_view text) {
  static const BuiltInRegex label{
      R"((?:\[?[A-Z][a-z][a-z] [A-Z][a-z][a-z] [ \d]\d [\d:]{8} \d{4}\]?)?(?:\[[\w.@,:-]+\]){0,2})"
      R"(<std\w+>:|(?:</std\w+>)?<std\w+ [^<>]*>|\[\d{1,6}\] )"};
  static const BuiltInRegex writer{R"((?:\[[\w.@,:-]+\])*<std.*|\[\d+\] )"};
  static const BuiltInRegex word{R"(^[\w.:/-]*)"};
  static const BuiltInRegex cut_word{R"([\w.:/-]$)"};
  // MPICH's label looks like an index, as in "buffer[0] is".
  static const BuiltInRegex cut_address{R"(\d[[:xdigit:].:/-]*$)"};
  auto current = label.find(text);
  std::vector<std::string> blocks{
      std::string{text.substr(0, current ? current->data() - text.data() : SIZE_MAX)}};
  std::map<std::string_view, std::size_t> cut;  // by writer: the block whose last word goes on
  while (current) {
    text.remove_prefix(current->data() + current->size() - text.data());
    const auto next = label.find(text);
    std::string_view block = text.substr(0, next ? next->data() - text.data() : SIZE_MAX);
    const std::string_view who = writer.find(*current).value_or("");
    if (const auto earlier = cut.find(who); earlier != cut.end()) {
      const std::string_view rest = word.find(block).value_or("");
      blocks[earlier->second] += rest;
      block.remove_prefix(rest.size());
      if (!block.empty()) cut.erase(earlier);
    }
    if (block.find('\n') == std::string_view::npos &&
        (who.ends_with(' ') ? cut_address : cut_word).matches(block)) {
      cut[who] = blocks.size();
    }
    blocks.push_back(std::string{*current}.append(block));
    current = next;
  }
  return join(blocks, "");
}

std::set<std::string> card_uuids(const RunRecord& run) {
  std::set<std::string> uuids;
  for (const Inventory& inventory : run.inventories) {
    for (const HostInventory& host : inventory.hosts) {
      for (const DeviceInventory& device : host.devices) {
        if (is_card(device) && device.guid != unknown_fact) uuids.insert(device.guid);
      }
    }
  }
  return uuids;
}

}  // namespace

Anonymizer::Anonymizer(const StoredRun& run, const std::map<std::string, std::string>& unified) {
  const std::vector<std::string> hosts = host_names(run);
  std::map<std::string, std::size_t> numbers;
  for (const std::string& host : hosts) {
    const std::string& name = unified.contains(host) ? unified.at(host) : host;
    const std::size_t number = numbers.try_emplace(name, numbers.size() + 1).first->second;
    add_spelling(host, hosts_[host] = fmt::format("host{}", number));
    const std::size_t digit = host.find_first_of("0123456789");
    if (digit > 0 && digit != std::string::npos) stems_.insert(folded_name(host.substr(0, digit)));
  }
  std::set<std::string> domains;
  for (const std::string& host : hosts) {
    // A host that goes by its address has no short form.
    const std::size_t dot = host.find('.');
    if (dot == std::string::npos || to_number(host.substr(0, dot))) continue;
    add_spelling(host.substr(0, dot), hosts_.at(host));
    const std::string domain = lower_case(host.substr(dot + 1));
    if (domain.find('.') != std::string::npos && domains.insert(domain).second)
      add_spelling(domain, fmt::format("domain{}", domains.size()));
  }
  std::size_t switches = 0;
  for (const std::string& name : switch_names(run.record))
    add_spelling(name, fmt::format("switch{}", ++switches));
  std::size_t cards = 0;
  for (const std::string& uuid : card_uuids(run.record))
    add_spelling(uuid, fmt::format("card{}", ++cards));
  // Versions and bare digits are checked against the addresses that are known by then.
  RunRecord rehearsal = run.record;
  rewrite(rehearsal);
  for (const std::string& host : hosts) {
    for (std::size_t index = 0; index < host.size(); ++index)
      addresses_.at(host, index, NewAddresses::replace);  // as in "ip-10-1-2-3"
  }
}

void Anonymizer::add_spelling(std::string_view name, const std::string& alias) {
  if (name.empty()) return;
  const std::string folded = folded_name(name);
  spellings_.try_emplace(folded, alias);
  spelling_sizes_.insert(folded.size());
  first_bytes_.set(static_cast<unsigned char>(folded.front()));
}

// "gpu[01-16]", "rack1-gpu[1,5]" or "gpu{1..4}", beside a host such as gpu01.
std::optional<Replacement> Anonymizer::host_list_at(std::string_view text, std::string_view folded,
                                                    std::size_t index) {
  static const BuiltInRegex ranges{
      R"(^(?:\d[\w-]*)?(?:(?:\[\d+[-,][\d,-]+\]|\{\d+(?:\.\.|,)[\d,]+\})[\w-]*)+)"};
  constexpr std::size_t longest_list = 4096;
  const std::string_view label = folded.substr(index, longest_label);
  const std::string_view stem = label.substr(0, label.find_first_of("0123456789[{"));
  if (!stems_.contains(stem) || (stem.size() < 3 && !may_start_word(text, index)))
    return std::nullopt;
  const auto found = ranges.find(folded.substr(index + stem.size(), longest_list));
  if (!found) return std::nullopt;
  const std::string list{folded.substr(index, stem.size() + found->size())};
  const std::string_view after = text.substr(index + list.size());
  if (after.starts_with("<std")) return std::nullopt;  // the "[1,0]" of Open MPI's label
  const std::size_t number = host_lists_.try_emplace(list, host_lists_.size() + 1).first->second;
  return Replacement{list.size() + domain_length(after), fmt::format("hostlist{}", number)};
}

std::optional<Replacement> Anonymizer::name_at(std::string_view text, std::string_view folded,
                                               std::size_t index) {
  if (!first_bytes_[static_cast<unsigned char>(folded[index])]) return std::nullopt;
  if (auto list = host_list_at(text, folded, index)) return list;
  for (const std::size_t size : spelling_sizes_) {
    const auto spelling = spellings_.find(folded.substr(index, size));
    if (spelling == spellings_.end() || !counts_as_name(text, index, spelling->first)) continue;
    Replacement found{spelling->first.size(), spelling->second};
    // Two hosts whose names differ only in case stay two.
    const auto exact = hosts_.find(std::string{text.substr(index, found.length)});
    if (exact != hosts_.end()) found.text = exact->second;
    // gpu100 is not gpu10, and "host20" would name a host that it is not either.
    if (const std::size_t more = leading_digits(text.substr(index + found.length, longest_label))) {
      found.length += more;
      const std::string name{folded.substr(index, found.length)};
      found.text = fmt::format(
          "other{}", other_hosts_.try_emplace(name, other_hosts_.size() + 1).first->second);
    }
    found.length += domain_length(text.substr(index + found.length));
    return found;
  }
  return std::nullopt;
}

std::string Anonymizer::text(std::string_view original, NewAddresses new_addresses) {
  const std::string rejoined = with_words_rejoined(original);
  original = rejoined;
  const std::string folded = folded_name(original);
  std::string rewritten;
  bool in_name = false;  // in the rest of a word that held one, as in "gpu1-ib0.example.com"
  std::optional<std::size_t> list_end;
  for (std::size_t index = 0; index < original.size();) {
    std::optional<Replacement> replacement = name_at(original, folded, index);
    auto address = addresses_.at(original, index, new_addresses, list_end);
    if (address && (!replacement || address->length > replacement->length)) {
      replacement = std::move(address);
    } else if (replacement) {
      in_name = true;
    }
    if (replacement) {
      rewritten += replacement->text;
      index += replacement->length;
      if (replacement->labelled) list_end = index;
      continue;
    }
    const std::size_t domain = in_name ? domain_length(original.substr(index)) : 0;
    in_name = in_name && (is_alphanumeric(original[index]) || original[index] == '-');
    if (domain == 0) rewritten += original[index];
    index += std::max<std::size_t>(domain, 1);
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

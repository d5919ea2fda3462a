#include "reports/input/slurm_topology.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/enum_names.hpp"
#include "base/sorted.hpp"
#include "base/text.hpp"
#include "matrix/topology/name_patterns.hpp"
#include "reports/input/re2_text.hpp"

namespace pairqual {
namespace {

constexpr std::size_t most_slurm_names = 500'000;

// By key, in lower case.
using SlurmSettings = std::map<std::string, std::string>;

// Without its comment, and with the lines that a backslash joins to it.
std::string take_slurm_line(std::string_view& text, std::size_t& lines_taken) {
  std::string whole;
  for (bool continues = true; continues && !text.empty();) {
    std::string line{take_line(text)};
    ++lines_taken;
    static const RE2 pasted_space{"\u00A0|\u3000"};
    RE2::GlobalReplace(&line, pasted_space, " ");
    const bool indented = !whole.ends_with(',') && line.find_first_of(" \t") == 0;
    line = std::string{trim(std::string_view{line}.substr(0, line.find('#')))};
    continues = line.ends_with('\\');
    whole.append(indented ? " " : "").append(line, 0, line.size() - (continues ? 1 : 0));
  }
  return std::string{trim(whole)};
}

SlurmSettings slurm_settings_in(std::string line) {
  static const RE2 spaced_comma{R"(\s*,\s+([^\s=,]+(?:[\s,]|$)))"};
  static const RE2 setting{R"re(\s*(\w+)\s*=\s*(?:"([^"]*)"|([^\s="]*))(?:\s+|$))re"};
  // A match takes the comma after it, so one pass closes every other gap.
  for (int pass = 0; pass < 2; ++pass) RE2::GlobalReplace(&line, spaced_comma, R"(,\1)");
  SlurmSettings settings;
  re2::StringPiece rest{line};
  for (std::string key, quoted, plain; RE2::Consume(&rest, setting, &key, &quoted, &plain);) {
    const std::string value = plain == "(null)" ? "" : quoted + plain;
    if (!settings.emplace(lower_case(key), value).second)
      throw InputError(fmt::format("{} is given twice", excerpt(key)));
  }
  if (rest.empty()) return settings;
  throw InputError(fmt::format("'{}' is not NAME=VALUE. To continue a line, end it with \\",
                               excerpt({rest.data(), rest.size()})));
}

class SlurmTree {
 public:
  void add(const SlurmSettings& settings, std::size_t line) {
    for (const auto& entry : settings) {
      constexpr auto known = names("switchname", "blockname", "nodes", "switches", "linkspeed",
                                   "level", "blocksizes", "blocksize", "blockindex");
      if (!contains(known, entry.first)) unread_.insert(excerpt(entry.first));
    }
    const bool is_block = settings.contains("blockname");
    if (!is_block && !settings.contains("switchname")) {
      if (settings.contains("aggregatedblock") || !settings.contains("nodes")) return;
      throw InputError("Nodes needs SwitchName or BlockName on the same line");
    }
    const std::string& name = settings.at(is_block ? "blockname" : "switchname");
    if (name.empty()) throw InputError("the name is empty");
    if (const auto [first, added] = defined_.emplace(name, line); !added)
      throw InputError(fmt::format("'{}' is on line {} too", excerpt(name), first->second));
    if (settings.contains("switches")) {
      // scontrol also lists all hosts below a spine.
      if (settings.contains("nodes") && !settings.contains("level"))
        throw InputError("a switch has Nodes or Switches, but not both");
      for (std::string& child : written_out_names(settings.at("switches")))
        children_.push_back(std::move(child));
    } else if (settings.contains("nodes")) {
      for (const std::string& host : written_out_names(settings.at("nodes")))
        leaves_.try_emplace(lower_case(host), line, host).first->second.names.insert(name);
    } else if (!is_block) {
      throw InputError(fmt::format("the switch '{}' has no Nodes and no Switches", excerpt(name)));
    }
  }

  // The file does not say which port of a host is on which of its leaves, so they count as one.
  std::vector<TopologyRow> rows(TableNotes& notes) {
    if (leaves_.empty()) throw InputError("no switch or block has Nodes");
    sort_unique(children_);
    std::erase_if(children_, [&](const std::string& name) { return defined_.contains(name); });
    if (!children_.empty())
      notes.push_back("these switches have no line of their own: " + short_list(children_));
    if (!unread_.empty())
      notes.push_back("ignored " + short_list(std::vector(unread_.begin(), unread_.end())));
    std::vector<TopologyRow> rows;
    for (const auto& entry : leaves_) {
      const Leaves& own = entry.second;
      rows.push_back({.line = own.line,
                      .devices = {own.host, "*"},
                      .leaf_switch = join(own.names, "+"),
                      .source = TopologySource::slurm});
    }
    std::ranges::stable_sort(rows, {}, &TopologyRow::line);
    return rows;
  }

 private:
  struct Leaves {
    Leaves(std::size_t first_line, std::string name) : line{first_line}, host{std::move(name)} {}
    std::size_t line;
    std::string host;
    std::set<std::string> names;
  };

  std::vector<std::string> written_out_names(std::string_view list) {
    std::vector<std::string> all = slurm_names_in(list, most_slurm_names - names_read_);
    names_read_ += all.size();
    return all;
  }

  std::map<std::string, std::size_t> defined_;
  std::map<std::string, Leaves> leaves_;  // by host
  std::vector<std::string> children_;
  std::set<std::string> unread_;
  std::size_t names_read_ = 0;
};

}  // namespace

bool is_slurm_topology(std::string_view text) {
  static const RE2 entry{R"((?im)^[\pZ\t]*(?:(?:Switch|Block)Name[\pZ\t]*=|- topology:))"};
  return RE2::PartialMatch(for_re2(text), entry);
}

std::vector<TopologyRow> slurm_topology_rows(std::string_view text, TableNotes& notes) {
  static const RE2 unsupported{R"((?i)^(?:include\s|- topology:))"};
  static const RE2 starts_with_key{R"(^\w+\s*=)"};
  static const RE2 pasted_around{R"(^(?:```|\S*(?: \S*\])?\$(?: |$)|\[\S+ \S+\]$|\S+@\S+$))"};
  SlurmTree tree;
  bool begun = false;
  for (std::size_t lines_taken = 0; !text.empty();) {
    const std::size_t number = lines_taken + 1;
    const std::string line = take_slurm_line(text, lines_taken);
    if (RE2::PartialMatch(line, unsupported)) {
      throw LineError(number,
                      "pairqual does not read Include or topology.yaml. Save the output of "
                      "'scontrol show topology', and give that file");
    }
    begun = begun || RE2::PartialMatch(line, starts_with_key);
    if (!begun || RE2::PartialMatch(line, pasted_around)) continue;  // a title, or a shell's prompt
    try {
      tree.add(slurm_settings_in(line), number);
    } catch (const InputError& error) {
      throw LineError(number, error.what());
    }
  }
  return tree.rows(notes);
}

}  // namespace pairqual

#include "reports/input/ibnetdiscover.hpp"

#include <fmt/format.h>

#include <map>

#include "base/text.hpp"
#include "reports/input/re2_text.hpp"
#include "reports/input/text_file.hpp"

namespace pairqual {
namespace {

struct IbCable {
  std::size_t line = 0;
  PortGuids guids;
  std::uint32_t port = 0;
  std::string description;
  std::uint64_t switch_guid = 0;
};

// rdma-ndd writes "HOST DEVICE", and vendors' stacks "HOST HCA-1". A card that nobody has described
// has its model there.
DeviceName described_port(const IbCable& cable) {
  static const RE2 host_and_device{R"(\s*(\w[\w.-]*)\s+(?:HCA-\d+|([a-z][a-z_]*\d\w*))\s*)"};
  DeviceName name{.port = cable.port};
  if (!RE2::FullMatch(cable.description, host_and_device, &name.host, &name.device)) return {};
  if (name.device.empty()) name.device = "*";
  return name;
}

// A managed switch says "MF0;leaf1:MQM8700/U1", and a chip of a chassis "MF0;big:CS8500/L01/U1".
// One that nobody has named says its make, which is no name.
std::string described_switch(const std::string& description) {
  static const RE2 managed{R"(MF\d+;([^:]+):[^/]*(.*?)(?:/U1)?)"};
  std::string name;
  std::string slot;
  if (RE2::FullMatch(description, managed, &name, &slot)) return name + slot;
  return description.ends_with("Mellanox Technologies") ? "" : std::string{trim(description)};
}

class IbFabric {
 public:
  // Lines of other kinds say nothing of cables: ids, a chassis's headings, warnings, a prompt.
  void read(std::string_view line, std::size_t number) {
    static const RE2 node{
        R"re((Switch|Ca|Rt)\s+\d+\s+"[SHR]-([[:xdigit:]]{16})"\s*#\s*"(.*)".*)re"};
    static const RE2 ids{R"((?:vendid|switchguid|caguid|rtguid)=.*)"};
    static const RE2 listed_port{R"((?:CA|SW|RT)\s+\d+\s+\d+\s+0x.*)"};
    std::string kind;
    std::string description;
    std::uint64_t guid = 0;
    if (RE2::FullMatch(for_re2(line), node, &kind, RE2::Hex(&guid), &description)) {
      in_node_ = true;
      switch_ = kind == "Switch" ? std::optional{guid} : std::nullopt;
      if (switch_) switch_names_[guid] = described_switch(description);
    } else if (RE2::FullMatch(for_re2(line), ids)) {
      in_node_ = false;
    } else if (RE2::FullMatch(for_re2(line), listed_port)) {
      read_listed_port(line, number);
    } else if (line.size() > 1 && line[0] == '[' && to_number(line.substr(1, 1))) {
      read_link(line, number);
    }
  }

  [[nodiscard]] std::vector<TopologyRow> rows() const {
    if (cables_.empty()) {
      throw InputError(
          "it has no card that is cabled to a switch. Save all that ibnetdiscover prints with no "
          "flags");
    }
    std::map<std::string, std::size_t> uses;
    for (const auto& entry : switch_names_) ++uses[lower_case(entry.second)];
    std::vector<TopologyRow> rows;
    for (const IbCable& cable : cables_) {
      std::string name = switch_names_.at(cable.switch_guid);
      if (name.empty() || uses.at(lower_case(name)) > 1)
        name += fmt::format("{}0x{:016x}", name.empty() ? "" : "-", cable.switch_guid);
      rows.push_back({.line = cable.line,
                      .devices = described_port(cable),
                      .leaf_switch = name,
                      .source = TopologySource::ibnetdiscover,
                      .guids = cable.guids});
    }
    return rows;
  }

 private:
  [[noreturn]] static void refuse(std::string_view line, std::size_t number) {
    throw LineError(number, fmt::format("'{}' is cut off or changed. Save ibnetdiscover's output "
                                        "again",
                                        excerpt(line)));
  }

  // A cable is listed at both ends. Only the switch's end has the names of --node-name-map.
  void read_link(std::string_view line, std::size_t number) {
    static const RE2 link{R"re(\[\d+\](?:\[ext \d+\])?\s*"([SHR])-([[:xdigit:]]{16})"\[(\d+)\])re"
                          R"re((?:\[ext \d+\])?\s*(?:\(([[:xdigit:]]+)\))?\s*#\s*"(.*)".*)re"};
    if (!in_node_) throw LineError(number, "this port has no Switch or Ca line above it");
    if (!switch_) return;
    IbCable cable{.line = number, .switch_guid = *switch_};
    std::string kind;
    std::string port_guid;
    if (!RE2::FullMatch(for_re2(line), link, &kind, RE2::Hex(&cable.guids.node), &cable.port,
                        &port_guid, &cable.description))
      refuse(line, number);
    cable.guids.port = to_number(port_guid, 16).value_or(0);
    cable.guids.port_number = cable.port;
    if (kind == "H") cables_.push_back(std::move(cable));
  }

  void read_listed_port(std::string_view line, std::size_t number) {
    static const RE2 cabled{R"(CA\s+\d+\s+(\d+)\s+0x([[:xdigit:]]{16})\s[^']*- (\w\w)\s+\d+\s+\d+)"
                            R"(\s+0x([[:xdigit:]]{16})\s+\(\s*'(.*)' - '(.*)'\s*\))"};
    static const RE2 unused{R"([^(]*'.*')"};
    if (!line.starts_with("CA") || RE2::FullMatch(for_re2(line), unused)) return;
    IbCable cable{.line = number};
    std::string kind;
    std::string description;
    if (!RE2::FullMatch(for_re2(line), cabled, &cable.port, RE2::Hex(&cable.guids.port), &kind,
                        RE2::Hex(&cable.switch_guid), &cable.description, &description))
      refuse(line, number);
    if (kind != "SW") return;
    cable.guids.port_number = cable.port;
    switch_names_[cable.switch_guid] = described_switch(description);
    cables_.push_back(std::move(cable));
  }

  bool in_node_ = false;
  std::optional<std::uint64_t> switch_;  // whose ports follow
  std::map<std::uint64_t, std::string> switch_names_;
  std::vector<IbCable> cables_;
};

}  // namespace

bool is_ibnetdiscover_output(std::string_view text) {
  static const RE2 node{R"((?m)^[\pZ\t]*(?:(?:Switch|Ca)[\pZ\t]+(?:\d+[\pZ\t]+"[SH]-|: 0x)|)"
                        R"((?:CA|SW)[\pZ\t]+\d+[\pZ\t]+\d+[\pZ\t]+0x|# Topology file: generated))"};
  return RE2::PartialMatch(for_re2(text), node);
}

std::vector<TopologyRow> ibnetdiscover_rows(std::string_view text) {
  static const RE2 pasted_space{"\u00A0|\u3000"};
  IbFabric fabric;
  for (std::size_t number = 1; !text.empty(); ++number) {
    std::string line{take_line(text)};
    RE2::GlobalReplace(&line, pasted_space, " ");
    fabric.read(trim(line), number);
  }
  return fabric.rows();
}

}  // namespace pairqual

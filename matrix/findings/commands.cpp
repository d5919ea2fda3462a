#include "matrix/findings/commands.hpp"

#include <algorithm>
#include <functional>
#include <map>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "matrix/findings/native_cases.hpp"
#include "matrix/records/run_backend.hpp"
#include "matrix/topology/device_name.hpp"

namespace pairqual {

std::string command_line(std::vector<std::string> words) {
  for (std::string& word : words) word = shell_word(word);
  return join(words, " ");
}

std::string job_name(const RunRecord& record, const Attempt& attempt) {
  if (const auto job = record.jobs.find(std::to_string(attempt.repetition));
      job != record.jobs.end())
    return job->second;
  constexpr std::string_view prefix = "job.";
  std::vector<std::string> ids;
  for (const auto& [label, id] : record.labels) {
    if (label.starts_with(prefix)) ids.push_back(label.substr(prefix.size()) + " " + id);
  }
  if (ids.size() < 2) return join(ids, "");
  return ids.front() + " (" + join(std::span{ids}.subspan(1), ", ") + ")";
}

std::string doctor_command(const RunRecord& record) {
  std::vector<std::string> words{"pairqual", "doctor"};
  for (const std::string name : {"backend", "provider"}) {
    const auto given = record.settings.find(name);
    if (!uses_queue_pairs(record) && given != record.settings.end())
      words.insert(words.end(), {"--" + name, given->second});
  }
  return command_line(std::move(words));
}

std::string path_argument(const std::string& path) {
  return path.starts_with('-') ? "./" + path : path;
}

}  // namespace pairqual

namespace pairqual::diagnosis {
namespace {

using Words = std::vector<std::string>;

void append(Words& words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
}

// Joined only where the value would otherwise be read as a flag.
void add_flag(Words& words, const std::string& flag, const std::string& value) {
  append(words, value.starts_with('-') ? Words{flag + "=" + value} : Words{flag, value});
}

// Removes a flag that takes a value, and gives its values.
Words take_flag(Words& words, std::string_view flag) {
  Words values;
  for (auto word = words.begin(); word != words.end();) {
    if (*word == flag && word + 1 != words.end()) {
      values.push_back(word[1]);
      word = words.erase(word, word + 2);
    } else if (word->starts_with(std::string{flag} + "=")) {
      values.push_back(word->substr(flag.size() + 1));
      word = words.erase(word);
    } else {
      ++word;
    }
  }
  return values;
}

// Starts pairqual on some hosts of a run as that run was started.
class Relaunch {
 public:
  explicit Relaunch(const RunRecord& record) : record_{record}, launcher_{record.launcher} {
    if (!record.inventories.empty()) listed_ = record.inventories.back().hosts;
    hosts_ = texts_of(listed_, &HostInventory::name);
    for (const std::string& name : record.plan.devices)
      hosts_.push_back(DeviceName::parse(name).host);
    std::erase(hosts_, "");
    sort_unique(hosts_);
    // An older release stored only the name of rank 0's host, and only if it was given.
    Words flags = record.reproduce_flags;
    const Words name = take_flag(flags, "--host-name");
    if (launcher_.first_host.empty() && !name.empty())
      launcher_ = {.first_host = name.front(), .renamed_hosts = hosts_};
  }

  [[nodiscard]] const Words& all_hosts() const { return hosts_; }
  [[nodiscard]] const std::string& first_host() const { return launcher_.first_host; }

  // `flags` follow the command's name, and `program` is that of `exec`, with its "--".
  [[nodiscard]] std::string on(Words hosts, const Words& flags, const Words& program = {}) const {
    std::erase(hosts, "");
    std::ranges::sort(hosts, [&](const std::string& one, const std::string& other) {
      return (one == first_host()) != (other == first_host()) ? one == first_host()
                                                              : natural_less(one, other);
    });
    hosts.erase(std::unique(hosts.begin(), hosts.end()), hosts.end());
    const std::string first = hosts.empty() ? "" : hosts.front();
    const bool renamed =
        std::ranges::any_of(hosts, [&](const std::string& host) { return is_renamed(host); });
    const bool by_srun = contains(launcher_.words, "srun") && !renamed;
    const bool one_machine = renamed && share_a_machine();
    const bool here =
        hosts.size() == 1 && (one_machine || ((hosts == hosts_ || hosts_.empty()) && !by_srun));
    if (hosts.empty() || here) return command_line(rank_on(first, flags, program));

    Words words =
        by_srun || contains(launcher_.words, "mpirun") ? launcher_.words : Words{"mpirun"};
    if (by_srun) {
      append(words, {"--nodes", std::to_string(hosts.size()), "--ntasks-per-node", "1"});
      append(words, {"--nodelist", join(hosts, ",")});
    } else if (!renamed) {
      append(words, {"--host", join(hosts, ",")});
    } else if (one_machine) {
      words.emplace_back("--oversubscribe");
    }
    // Each name needs a part of its own. Only rank 0's other flags are read.
    for (const std::string& host : renamed ? hosts : Words{first}) {
      if (host != first) words.emplace_back(":");
      if (renamed) append(words, one_machine ? Words{"-n", "1"} : Words{"-n", "1", "--host", host});
      const Words rank = host == first ? rank_on(host, flags, program) : rank_on(host, {}, {});
      append(words, contains(rank, ":") ? Words{"sh", "-c", "exec " + command_line(rank)} : rank);
    }
    return command_line(std::move(words));
  }

 private:
  [[nodiscard]] bool is_renamed(const std::string& host) const {
    return contains(launcher_.renamed_hosts, host);
  }

  // Then their names are not those of machines that a launcher could reach.
  [[nodiscard]] bool share_a_machine() const {
    return listed_.size() < 2 || std::ranges::all_of(listed_, [&](const HostInventory& host) {
             return host.boot_id != unknown_fact && host.boot_id == listed_.front().boot_id;
           });
  }

  // A launcher does not pass variables on to other hosts, so they are set behind it.
  [[nodiscard]] Words rank_on(const std::string& host, const Words& flags,
                              const Words& program) const {
    Words words;
    if (!record_.workloads.empty()) {
      for (const auto& [name, value] : record_.workloads.front().filter) {
        if (contains(test_filter_variables, name)) words.push_back(join(Words{name, value}, "="));
      }
    }
    if (const auto own = std::ranges::find(listed_, host, &HostInventory::name);
        own != listed_.end()) {
      for (const auto& [name, value] : own->environment) {
        if (contains(driver_variables, name)) words.push_back(join(Words{name, value}, "="));
      }
    }
    if (!words.empty()) words.insert(words.begin(), "env");
    append(words, {"pairqual", record_.made_by("exec") ? "exec" : "run"});
    append(words, flags);
    if (is_renamed(host)) add_flag(words, "--host-name", host);
    append(words, program);
    return words;
  }

  const RunRecord& record_;
  LauncherRecord launcher_;
  std::span<const HostInventory> listed_;
  Words hosts_;
};

// A history adds a tag to the name of a label that a verbs device shares, and to a replaced card's.
std::string without_label_tag(std::string name) {
  constexpr std::string_view tag = "@label";
  if (const std::size_t at = name.rfind(tag); at != std::string::npos) name.erase(at, tag.size());
  return name;
}

// Leaves in --vary and --memory only the values of these variants.
void narrow_to(std::span<const Variant> variants, Words& flags) {
  take_flag(flags, "--vary");
  const bool had_memory_flag = !take_flag(flags, "--memory").empty();
  std::map<std::string, Words> lists;
  for (const Variant variant : variants) {
    for (const auto& [name, value] : variant.values()) add_once(lists[name], value);
  }
  if (const auto memory = lists.find("memory"); had_memory_flag && memory != lists.end())
    add_flag(flags, "--memory", lists.extract(memory).mapped().front());
  for (const auto& [name, values] : lists)
    add_flag(flags, "--vary", name + "=" + join(values, ","));
}

// Removes a setting, whether it is a flag or is varied.
void take_setting(Words& flags, const std::string& name) {
  if (name == "rdma-cm") std::erase(flags, "--rdma-cm");  // it takes no value
  take_flag(flags, "--" + name);
  for (const std::string& varied : take_flag(flags, "--vary")) {
    if (!varied.starts_with(name + "=")) add_flag(flags, "--vary", varied);
  }
}

// A limit that only the run's other cases measured is left out, since it would be refused.
Words conditions_of(const RunRecord& record, const Attempt& like) {
  Words flags = record.reproduce_flags;
  take_flag(flags, "--host-name");
  if (like.case_name != device_check_case) narrow_to({&like.variant, 1}, flags);
  if (record.made_by("exec")) return flags;
  if (!like.gbps) take_flag(flags, "--min-gbps");
  if (!like.latency) take_flag(flags, "--max-latency-us");
  // A run keeps its seed here if what an attempt does is drawn from that and from its round.
  if (take_flag(flags, "--seed").empty()) return flags;
  add_flag(flags, "--seed", std::to_string(record.seed));
  if (like.repetition > 0)
    append(flags, {"--repeat", std::to_string(like.repetition + 1), "--stop-on-fault"});
  return flags;
}

// A list of devices that names a host is refused in a job without that host.
bool names_hosts(Words flags) {
  Words lists = take_flag(flags, "--inject");
  append(lists, take_flag(flags, "--gid-index"));
  return join(lists, ",").find('/') != std::string::npos;
}

// An interface's traffic to itself would stay on lo.
bool uses_sockets(const RunRecord& record, const DeviceInventory* device) {
  return !uses_queue_pairs(record) && device != nullptr && device->software &&
         device->link_layer == "Ethernet";
}

// `change` is handed the flags last of all.
std::string changed_command(const AttemptTable& table, const Row& like, Pair pair,
                            const std::function<void(Words&)>& change) {
  const RunRecord& record = table.runs()[like.run].record;
  const Attempt& attempt = *like.attempt;
  const bool exec = record.made_by("exec");
  const bool check = attempt.case_name == device_check_case;
  const std::string from = without_label_tag(table.device(pair.initiator));
  const std::string to = without_label_tag(table.device(pair.target));
  if (record.is_imported() && !contains(native_pair_cases, attempt.case_name.str())) return "";
  // A two-card program may well refuse one card twice, so only the user can ask it for loopback.
  if (exec && is_loopback(pair) && (check || !is_loopback(like.pair))) return "";
  if (is_loopback(pair) && !check && uses_sockets(record, table.inventory(like, End::initiator)))
    return "";
  if (!exec && (from + to).find('@') != std::string::npos) return "";
  if (table.is_load_case(like.workload) && !check) return load_command(record, {attempt.case_name});

  Words flags;
  if (is_loopback(pair)) {
    add_flag(flags, "--devices", from);
    add_flag(flags, "--pairs", "loopback");
  } else if (attempt.directed) {
    add_flag(flags, "--from", from);
    add_flag(flags, "--to", to);
  } else {
    add_flag(flags, "--pair", from + "," + to);
  }
  if (!exec && !check) add_flag(flags, "--cases", table.plain_case(like.workload));
  append(flags, conditions_of(record, attempt));
  change(flags);

  const Relaunch relaunch{record};
  Words hosts{DeviceName::parse(from).host, DeviceName::parse(to).host};
  if (names_hosts(flags)) append(hosts, relaunch.all_hosts());
  if (contains(flags, "--case-file")) hosts.push_back(relaunch.first_host());
  return relaunch.on(std::move(hosts), flags,
                     {std::ranges::find(record.command, "--"), record.command.end()});
}

}  // namespace

std::string run_command(const AttemptTable& table, const Row& like, Pair pair,
                        const FlagValue& changed) {
  return changed_command(table, like, pair, [&](Words& flags) {
    if (!changed.flag.empty()) take_setting(flags, changed.flag.substr(2));
    if (!changed.value.empty()) add_flag(flags, changed.flag, changed.value);
  });
}

std::string sweep_command(const AttemptTable& table, const Row& like, const Sweep& sweep) {
  if (table.runs()[like.run].record.made_by("exec") || table.is_load_case(like.workload)) return "";
  return changed_command(table, like, like.pair, [&](Words& flags) {
    if (!sweep.op.empty()) {
      for (const char* name :
           {"cases", "case-file", "op", "size", "qps", "depth", "chunk", "bw-size", "bw-qps",
            "bw-depth", "bw-time", "min-gbps", "max-latency-us"})
        take_setting(flags, name);
      add_flag(flags, "--op", sweep.op);
    }
    for (const std::string& varied : sweep.varied) {
      take_setting(flags, varied.substr(0, varied.find('=')));
      add_flag(flags, "--vary", varied);
    }
  });
}

std::string load_command(const RunRecord& record, const std::vector<std::string>& cases) {
  if (!record.made_by("run")) return "";
  Words flags{record.command.begin() + 2, record.command.end()};
  for (const std::string_view flag :
       names("--out", "--level", "--cases", "--seed", "--history", "--repeat", "--duration",
             "--time-limit", "--host-name", "--min-gbps", "--max-latency-us")) {
    take_flag(flags, flag);
  }
  Words plain;
  std::vector<Variant> variants;
  for (const std::string& name : cases) {
    const auto planned = std::ranges::find(record.workloads, Interned{name}, &Workload::case_name);
    variants.push_back(planned == record.workloads.end() ? Variant{} : planned->variant);
    add_once(plain, variants.back().removed_from(name));
  }
  narrow_to(variants, flags);
  append(flags, {"--cases", join(plain, ","), "--seed", std::to_string(record.seed)});
  const Relaunch relaunch{record};
  return relaunch.on(relaunch.all_hosts(), flags);
}

std::string command_without(const AttemptTable& table, const Words& devices,
                            const std::vector<Words>& groups) {
  const RunRecord& record = table.runs().back().record;
  if (!record.made_by("run")) return "";
  const auto list_of = [&](const Words& listed) {
    return join(texts_of(listed,
                         [&](const std::string& name) {
                           const DeviceName parsed = DeviceName::parse(without_label_tag(name));
                           return table.hosts().size() == 1 ? parsed.on_host() : parsed.full();
                         }),
                ",");
  };
  Words flags{record.command.begin() + 2, record.command.end()};
  for (const std::string_view flag : names("--out", "--host-name")) take_flag(flags, flag);
  if (!devices.empty()) {
    Words lists = take_flag(flags, "--devices");
    lists.push_back("^" + list_of(devices));
    add_flag(flags, "--devices", join(lists, ","));
  }
  if (groups.size() > 1) {
    take_flag(flags, "--groups");
    add_flag(flags, "--groups", join(texts_of(groups, list_of), ";"));
  }
  const Relaunch relaunch{record};
  return relaunch.on(relaunch.all_hosts(), flags);
}

std::string resume_command(const StoredRun& run) {
  const Relaunch relaunch{run.record};
  return relaunch.on(relaunch.all_hosts(), {"--resume", path_argument(run.path)});
}

std::string explain_command(const AttemptTable& table, const Row& failure) {
  const StoredRun& run = table.runs()[failure.run];
  const Attempt& attempt = *failure.attempt;
  const bool native = run.record.plan.has_cases() && attempt.case_name != device_check_case;
  if (run.path.empty() || (attempt.evidence.empty() && !native)) return "";
  Words words{"pairqual", "explain", path_argument(run.path)};
  // A history may know the devices by other names than the run's own files do.
  if (table.runs().size() > 1) {
    add_flag(words, "--attempt", attempt.id.str());
  } else {
    add_flag(words, "--from", attempt.initiator);
    add_flag(words, "--to", attempt.target);
  }
  return command_line(std::move(words));
}

}  // namespace pairqual::diagnosis

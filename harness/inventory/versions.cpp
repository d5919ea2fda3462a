#include "harness/inventory/versions.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <cstdlib>
#include <list>
#include <sstream>

#include "base/enum_names.hpp"
#include "base/errors.hpp"
#include "base/sorted.hpp"
#include "base/text.hpp"
#include "harness/inventory/sources.hpp"
#include "harness/system/captured_command.hpp"
#include "matrix/records/inventory.hpp"

namespace pairqual {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t largest_text_bytes = 64_KiB;

bool is_there(const fs::path& path) {
  std::error_code error;
  // Behind a folder that this user cannot enter there may well be a file.
  return fs::exists(path, error) || error == std::errc::permission_denied;
}

std::string as_one_line(std::string_view text) {
  std::istringstream stream{std::string{text}};
  std::vector<std::string> words;
  for (std::string word; stream >> word;) words.push_back(word);
  return join(words, " ");
}

// How much of a source's text is its version.
enum class Part { keys, first_line, keys_or_all };

class Finder {
 public:
  void add_if_there(const std::string& name, const fs::path& file, Part part) {
    if (!found_.versions.contains(name) && is_there(file)) add_file(name, file, part);
  }

  void add_file(const std::string& name, const fs::path& file, Part part) {
    std::error_code error;
    // Asking for the size also refuses a pipe or a device, whose reading might never end.
    const std::uintmax_t size = fs::file_size(file, error);
    if (error) {
      const bool special = error == std::errc::not_supported;
      return give_up(name, file, special ? "it is not a regular file" : error.message());
    }
    std::optional<std::string> text;
    if (size <= largest_text_bytes) text = try_read_file(file);
    if (text && text->find('\0') == std::string::npos) return add_text(name, file, *text, part);
    const std::optional<std::string> digest = file_digest(file);
    if (!digest) return give_up(name, file, error_text(errno));
    found_.versions[name] = *digest;
  }

  void add_output(const std::string& name, const std::string& command,
                  const CommandResult& result) {
    if (!result.succeeded()) return give_up(name, command, result.ending);
    add_text(name, command, result.output, Part::keys_or_all);
  }

  void give_up(const std::string& name, const std::string& source, std::string_view why) {
    found_.versions[name] = unknown_fact;
    found_.unread.push_back(fmt::format("no version of {} from {}: {}", name, source, why));
  }

  FoundVersions& found() { return found_; }

 private:
  void add_text(const std::string& name, const std::string& source, std::string_view text,
                Part part) {
    constexpr std::size_t longest = 500;
    if (part == Part::first_line) text = text.substr(0, text.find('\n'));
    std::optional<std::string> version = version_in_keys(text);
    if (!version && part == Part::keys) return give_up(name, source, "it has no Version= line");
    if (!version) version = as_one_line(text);
    if (version->empty()) return give_up(name, source, "it gave no text");
    // A cut text would hide a change in the rest.
    if (version->size() > longest) {
      return give_up(name, source, fmt::format("its text is over {} bytes long", longest));
    }
    found_.versions[name] = *version;
  }

  FoundVersions found_;
};

// Gives whether `home` holds CANN. Version 9's layout comes first, then version 8's.
bool add_cann(Finder& finder, const fs::path& home) {
  const std::size_t before = finder.found().versions.size();
  for (const std::string& folder : list_folder(home)) {
    if (!folder.ends_with("-linux")) continue;
    finder.add_if_there("cann_toolkit", home / folder / "ascend_toolkit_install.info", Part::keys);
  }
  for (const fs::path& components : {home / "share/info", home}) {
    for (const std::string& name : list_folder(components)) {
      finder.add_if_there("cann_" + name, components / name / "version.info", Part::keys);
    }
  }
  return finder.found().versions.size() > before;
}

void add_ascend(Finder& finder, const fs::path& root, const NamedTexts& environment) {
  const fs::path ascend = root / "usr/local/Ascend";
  finder.add_if_there("ascend_driver", ascend / "driver/version.info", Part::keys);
  finder.add_if_there("ascend_firmware", ascend / "firmware/version.info", Part::keys);
  const auto named = environment.find("ASCEND_HOME_PATH");
  if (named == environment.end() || named->second.empty()) {
    if (!add_cann(finder, ascend / "cann")) add_cann(finder, ascend / "ascend-toolkit/latest");
    return;
  }
  // Another installation's versions would be wrong ones, so there is no falling back from here.
  const fs::path home = named->second;
  const bool as_given = home.is_relative() || named->second.starts_with((root / "").string());
  if (!add_cann(finder, as_given ? home : root / home.relative_path())) {
    finder.give_up("cann", "ASCEND_HOME_PATH=" + named->second, "it has no version file");
  }
}

}  // namespace

std::optional<std::string> version_in_keys(std::string_view text) {
  NamedTexts keys;
  for (const std::string_view line : split(text, '\n')) {
    const std::size_t equals = line.find('=');
    if (equals == std::string_view::npos) continue;
    std::string_view value = trim(line.substr(equals + 1));
    const bool quoted = value.size() > 1 && value.front() == value.back() &&
                        (value.front() == '"' || value.front() == '\'');
    if (quoted) value = trim(value.substr(1, value.size() - 2));
    if (!value.empty()) keys.emplace(lower_case(trim(line.substr(0, equals))), value);
  }
  if (!keys.contains("version")) return std::nullopt;
  const std::string& version = keys["version"];
  std::vector<std::string> stamps;
  for (const char* key : {"timestamp", "innerversion", "package_version"}) {
    if (keys.contains(key) && keys[key] != version) stamps.push_back(keys[key]);
  }
  if (stamps.empty()) return version;
  return fmt::format("{}{}{})", version, stamp_opening, join(stamps, " "));
}

FoundVersions find_versions(const std::string& root, const VersionSources& site,
                            const NamedTexts& environment) {
  const fs::path top = fs::absolute(root).lexically_normal();
  NamedTexts commands = site.commands;
  const fs::path ofed_info = top / "usr/bin/ofed_info";
  if (is_there(ofed_info) && !site.files.contains("ofed_installed")) {
    commands.emplace("ofed_installed", shell_word(ofed_info.string()) + " -s");
  }
  // All at once, so that however many hang they cost one deadline.
  std::list<CapturedCommand> running;
  for (const auto& command : commands) {
    running.emplace_back(shell_launch(command.second),
                         CommandLimits{.deadline = site.command_deadline,
                                       .output_bytes = largest_text_bytes,
                                       .captured = Captured::output});
  }

  Finder finder;
  add_ascend(finder, top, environment);
  finder.add_if_there("nvidia_driver", top / "proc/driver/nvidia/version", Part::first_line);
  finder.add_if_there("ofed_loaded", top / "sys/module/mlx5_core/version", Part::first_line);
  finder.add_if_there("doca", top / "opt/mellanox/doca/applications/VERSION", Part::first_line);
  for (const auto& [name, file] : site.files) finder.add_file(name, file, Part::keys_or_all);
  auto process = running.begin();
  for (const auto& [name, command] : commands) finder.add_output(name, command, process++->wait());

  FoundVersions& found = finder.found();
  const auto ofed = found.versions.find("ofed_installed");
  if (ofed != found.versions.end() && ofed->second.ends_with(':')) ofed->second.pop_back();
  return found;
}

void check_version_name(const std::string& name) {
  constexpr auto taken =
      names("pairqual", "pairqual_commit", "rdma_core", "libibverbs", "librdmacm", "mpi", "kernel",
            "os", "boot_id", "firmware", "driver", "provider");
  if (contains(taken, lower_case(name))) {
    throw InputError(fmt::format("pairqual records '{}' itself; choose another name", name));
  }
  constexpr std::string_view allowed = "abcdefghijklmnopqrstuvwxyz0123456789_.+-";
  if (name.empty() || lower_case(name).find_first_not_of(allowed) != std::string::npos) {
    throw InputError(fmt::format("'{}' is not a name of letters, digits and _ . + -", name));
  }
}

NamedTexts recorded_environment() {
  constexpr auto allowed = names(
      "ASCEND_HOME_PATH", "ASCEND_RT_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", "DEVICE_GROUPS",
      "TASK_DEVICE", "TASKQUEUE_TASK_ID", "TASKQUEUE_INSIDE", "SLURM_JOB_ID", "PBS_JOBID",
      "LSB_JOBID", "GITHUB_RUN_ID", "GITHUB_RUN_ATTEMPT", "GITHUB_SHA", "CI_JOB_ID");
  NamedTexts recorded;
  const auto record = [&](std::string_view name) {
    if (const char* const value = std::getenv(name.data())) recorded.emplace(name, value);
  };
  std::ranges::for_each(allowed, record);
  std::ranges::for_each(driver_variables, record);
  return recorded;
}

}  // namespace pairqual

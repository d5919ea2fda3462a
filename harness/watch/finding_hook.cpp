#include "harness/watch/finding_hook.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>

#include "base/json.hpp"
#include "base/text.hpp"
#include "harness/system/console.hpp"
#include "harness/watch/watch_text.hpp"

namespace pairqual {
namespace {

constexpr const char* told_file = "told";

// A file and not a pipe, so that a command which does not read holds up nobody.
FileDescriptor input_with(const std::string& text) {
  FileDescriptor file{memfd_create("finding", MFD_CLOEXEC)};
  if (file) write_all(file.get(), text, "the command's input");
  if (!file || lseek(file.get(), 0, SEEK_SET) != 0)
    throw EnvironmentError("cannot make its input: " + error_text(errno));
  return file;
}

}  // namespace

FindingHook::FindingHook(std::string command, Seconds timeout, bool synthetic,
                         std::filesystem::path folder)
    : command_{std::move(command)},
      timeout_{timeout},
      synthetic_{synthetic},
      folder_{std::move(folder)},
      told_{read_number(folder_ / told_file).value_or(0)} {}

void FindingHook::add(const std::vector<FindingChange>& changes) {
  for (const FindingChange& change : changes) {
    if (change.number <= added_) continue;
    added_ = change.number;
    waiting_.push_back(change);
    print_watch_notice(synthetic_,
                       fmt::format("{}: {}", name_of(change.change), change.finding.summary));
  }
  attend();
}

void FindingHook::attend() {
  if (running_) {
    const std::optional<CommandResult> result = running_->poll();
    if (!result) return;
    running_.reset();
    const std::string_view output = trim(result->output);
    if (!result->succeeded() || !output.empty()) {
      print_notice(fmt::format("--on-finding {}({}){}{}", result->succeeded() ? "" : "failed ",
                               result->ending, output.empty() ? "" : ": ", output));
    }
    note_as_told();
  }
  while (!running_ && !waiting_.empty()) {
    start(waiting_.front());
    waiting_.pop_front();
    if (!running_) note_as_told();
  }
}

void FindingHook::start(const FindingChange& change) {
  begun_ = change.number;
  if (command_.empty()) return;
  try {
    const FileDescriptor input = input_with(to_json_line(change.finding) + "\n");
    Launch launch =
        shell_launch(command_, {{"PAIRQUAL_CHANGE", std::string{name_of(change.change)}},
                                {"PAIRQUAL_CHANGE_NUMBER", std::to_string(change.number)},
                                {"PAIRQUAL_SYNTHETIC", synthetic_ ? "true" : "false"}});
    launch.descriptors[STDIN_FILENO] = input.get();
    running_.emplace(std::move(launch), CommandLimits{.deadline = timeout_, .output_bytes = 4_KiB});
  } catch (const EnvironmentError& error) {
    print_notice(fmt::format("--on-finding failed: {}", error.what()));
  }
}

void FindingHook::note_as_told() {
  told_ = begun_;
  try {
    write_file_atomically(folder_ / told_file, fmt::format("{}\n", told_));
  } catch (const EnvironmentError& error) {
    print_notice(fmt::format("warning: {}", error.what()));
  }
}

}  // namespace pairqual

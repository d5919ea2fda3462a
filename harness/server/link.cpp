#include "harness/server/link.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>

#include "base/errors.hpp"

namespace pairqual {
namespace {

[[noreturn]] void throw_no_pulse() {
  throw EnvironmentError("cannot share memory with the health server: " + error_text(errno));
}

}  // namespace

Seconds steady_time() {
  return std::chrono::steady_clock::now().time_since_epoch();
}

Pulse Pulse::create() {
  FileDescriptor memory{memfd_create("pairqual-pulse", MFD_CLOEXEC)};
  if (!memory || ftruncate(memory.get(), sizeof(Cell)) != 0) throw_no_pulse();
  Pulse pulse{std::move(memory)};
  pulse.beat();
  return pulse;
}

Pulse::Pulse(FileDescriptor memory) : memory_{std::move(memory)} {
  void* const address =
      mmap(nullptr, sizeof(Cell), PROT_READ | PROT_WRITE, MAP_SHARED, memory_.get(), 0);
  if (address == MAP_FAILED) throw_no_pulse();
  last_ = {static_cast<Cell*>(address), [](Cell* mapped) { munmap(mapped, sizeof(Cell)); }};
}

}  // namespace pairqual

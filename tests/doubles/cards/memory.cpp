#include "tests/doubles/cards/memory.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "tests/doubles/cards/refusal.hpp"

namespace card_double {

// What all processes know of an allocation. It lies behind the contents.
struct Allocation::Label {
  Card card;
  pid_t owner;
  int owners_file;
  std::uint64_t serial;
  bool shared;
  bool with_anyone;
  std::size_t allowed_count;
  std::array<std::int32_t, 64> allowed;
};

namespace {

constexpr std::uint64_t card_bytes = 16ULL << 30;
constexpr std::uint64_t label_bytes = 64 << 10;  // a whole page, of any size

std::uint64_t with_label(std::uint64_t bytes) {
  return (bytes + label_bytes - 1) / label_bytes * label_bytes + label_bytes;
}

void* map_or_give_up(std::uint64_t bytes, int protection, int flags, int file) {
  void* mapping = mmap(nullptr, bytes, protection, flags, file, 0);
  if (mapping == MAP_FAILED) give_up("cannot map " + std::to_string(bytes) + " bytes");
  return mapping;
}

}  // namespace

Allocation::Allocation(int file, std::uint64_t bytes)
    : file_{file}, bytes_{bytes}, mapped_bytes_{with_label(bytes)} {
  contents_ = static_cast<std::byte*>(
      map_or_give_up(mapped_bytes_, PROT_READ | PROT_WRITE, MAP_SHARED, file));
  label_ = reinterpret_cast<Label*>(contents_ + mapped_bytes_ - label_bytes);
  address_ = reinterpret_cast<Address>(
      memory_mode() == MemoryMode::peermem
          ? contents_
          : map_or_give_up(mapped_bytes_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1));
}

Allocation::~Allocation() {
  if (address_ != reinterpret_cast<Address>(contents_)) {
    munmap(reinterpret_cast<void*>(address_), mapped_bytes_);
  }
  munmap(contents_, mapped_bytes_);
  close(file_);
}

std::shared_ptr<Allocation> Allocation::make(Card card, std::uint64_t bytes) {
  static std::uint64_t serial = 0;
  require(bytes != 0, Problem::bad_value, "an allocation of no bytes");
  refuse_unless(bytes <= card_bytes, Problem::no_memory, "the card has not so much memory");
  const int file = memfd_create("card", MFD_CLOEXEC);
  if (file < 0 || ftruncate(file, static_cast<off_t>(with_label(bytes))) != 0) {
    give_up("cannot make a file in memory");
  }
  auto made = std::make_shared<Allocation>(file, bytes);
  *made->label_ = {.card = card, .owner = getpid(), .owners_file = file, .serial = ++serial};
  // New memory is not cleared. Soiling all of it would only cost time.
  std::memset(made->contents_, 0xCD, std::min<std::uint64_t>(bytes, 16 << 10));
  return made;
}

std::string Allocation::key() const {
  return std::to_string(label_->owner) + "." + std::to_string(label_->owners_file) + "." +
         std::to_string(label_->serial) + "." + std::to_string(bytes_);
}

std::shared_ptr<Allocation> Allocation::open(const std::string& key, std::int32_t importer) {
  const std::vector<std::string> parts = split(key, '.');
  require(parts.size() == 4 && key.find_first_not_of("0123456789.") == std::string::npos,
          Problem::bad_value, "no runtime gave this handle");
  require(std::stoi(parts[0]) != getpid(), Problem::no_context, "a process opened its own handle");
  // The owner may have been killed, and its peer cannot know that.
  const std::string path = "/proc/" + parts[0] + "/fd/" + parts[1];
  const int file = ::open(path.c_str(), O_RDWR | O_CLOEXEC | O_NONBLOCK);
  const std::uint64_t bytes = std::stoull(parts[3]);
  const bool fits = file >= 0 && lseek(file, 0, SEEK_END) == static_cast<off_t>(with_label(bytes));
  if (!fits && file >= 0) close(file);
  refuse_unless(fits, Problem::bad_handle, "the handle's memory is gone");

  auto view = std::make_shared<Allocation>(file, bytes);
  if (flock(file, LOCK_SH) != 0) give_up("cannot lock " + path);
  const Label& label = *view->label_;
  refuse_unless(view->key() == key && label.shared, Problem::bad_handle,
                "the handle's memory is gone");
  const auto* end = label.allowed.begin() + label.allowed_count;
  require(label.with_anyone || std::find(label.allowed.begin(), end, importer) != end,
          Problem::bad_value, "the owner has not allowed this process");
  return view;
}

Card Allocation::card() const {
  return label_->card;
}

void Allocation::share(bool with_anyone) {
  label_->with_anyone = with_anyone;
  label_->shared = true;
}

void Allocation::allow(std::int32_t importer) {
  const auto* begin = label_->allowed.cbegin();
  const auto* end = begin + label_->allowed_count;
  if (std::find(begin, end, importer) != end) return;
  refuse_unless(end != label_->allowed.cend(), Problem::no_memory, "too many importers");
  label_->allowed[label_->allowed_count++] = importer;
}

void Allocation::stop_sharing() {
  label_->shared = false;
  label_->allowed_count = 0;
}

bool Allocation::is_imported_elsewhere() const {
  if (flock(file_, LOCK_EX | LOCK_NB) != 0) return true;
  flock(file_, LOCK_UN);
  return false;
}

}  // namespace card_double

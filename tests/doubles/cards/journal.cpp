#include "tests/doubles/cards/journal.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <fstream>
#include <iterator>

namespace card_double {
namespace {

std::string text_field(const std::string& name, std::string value) {
  if (value.empty()) return "";
  for (char& letter : value) {
    if (letter < ' ' || letter > '~' || letter == '"' || letter == '\\') letter = ' ';
  }
  return ",\"" + name + "\":\"" + value + "\"";
}

template <class Number>
std::string number_field(const std::string& name, Number value) {
  return ",\"" + name + "\":" + std::to_string(value);
}

void append_line(const std::string& fields) {
  const std::string path = variable("CARD_DOUBLE_LOG");
  if (path.empty()) return;
  const std::string line = "{\"pid\":" + std::to_string(getpid()) + fields + "}\n";
  const int file = open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
  if (file < 0 || write(file, line.data(), line.size()) != std::ssize(line)) {
    give_up("cannot write to " + path);
  }
  close(file);
}

[[gnu::constructor]] void note_load() {
  std::ifstream file{"/proc/self/cmdline"};
  const std::string command{std::istreambuf_iterator<char>{file}, {}};
  append_line(R"(,"card":-1,"call":"load","nth":1,"result":"ok")" + text_field("command", command));
}

}  // namespace

void write_entry(const Entry& entry, const std::string& result, const std::string& why) {
  std::string fields = number_field("card", entry.card) + text_field("call", entry.call) +
                       number_field("nth", entry.nth) + text_field("result", result) +
                       text_field("why", why) + text_field("takes", entry.takes) +
                       text_field("gives", entry.gives);
  if (entry.bytes != 0) {
    fields += number_field("bytes", entry.bytes) + number_field("from", entry.from) +
              number_field("to", entry.to);
  }
  append_line(fields);
}

}  // namespace card_double

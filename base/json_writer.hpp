// Writes JSON from left to right. Use it through base/json.hpp.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "base/text_sink.hpp"

namespace pairqual {

// Nobody closes an object or a list: starting its next sibling does, and so does finish().
class JsonWriter {
 public:
  virtual ~JsonWriter() = default;

  virtual void open_object() = 0;
  virtual void open_list(std::size_t size) = 0;
  // Each starts the next entry of the object or list that lies inside `depth` others.
  virtual void start_member(std::size_t depth, std::string_view key) = 0;
  virtual void start_element(std::size_t depth) = 0;

  virtual void write(bool value) = 0;
  virtual void write(std::int64_t value) = 0;
  virtual void write(std::uint64_t value) = 0;
  virtual void write(double value) = 0;
  virtual void write(std::string_view value) = 0;

  // Returns the text that has not gone to a sink.
  virtual std::string finish() = 0;
};

// Indented, through a tree of nlohmann/json.
std::unique_ptr<JsonWriter> make_document_writer();
// With no tree. Without a sink it writes one line; with one, indented text in pieces as it grows.
std::unique_ptr<JsonWriter> make_stream_writer(const TextSink* sink);

}  // namespace pairqual

#include "base/json.hpp"

#include <gtest/gtest.h>

#include "base/end.hpp"

namespace pairqual {
namespace {

struct Leaf {
  std::uint8_t small = 7;
  End end = End::initiator;

  void fields(auto& field) {
    field("small", small);
    field("end", end);
  }
};

struct Tree {
  std::string name;
  std::optional<double> gbps;
  std::vector<Leaf> leaves;
  std::map<std::string, std::int64_t> counts;

  void fields(auto& field) {
    field.required("name", name);
    field("gbps", gbps);
    field("leaves", leaves);
    field.unless_empty("counts", counts);
  }
};

std::string complaint(std::string_view text, UnknownFields unknown = UnknownFields::ignore) {
  try {
    from_json<Tree>(text, unknown);
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

TEST(Json, WritesFieldsInOrderAndLeavesOutWhatIsEmpty) {
  EXPECT_EQ(to_json(Tree{.name = "a", .leaves = {{.small = 1, .end = End::target}}}),
            R"({"name":"a","leaves":[{"small":1,"end":"target"}]})");
}

TEST(Json, ReadsWhatItWrote) {
  const std::string text = R"({"name":"a","gbps":1.5,"leaves":[],"counts":{"x":-1,"y":2}})";
  EXPECT_EQ(to_json(from_json<Tree>(text)), text);
}

TEST(Json, AnAbsentFieldKeepsItsDefault) {
  EXPECT_EQ(from_json<Tree>(R"({"name":"a","leaves":[{}],"later":1})").leaves.at(0).small, 7);
}

TEST(Json, ErrorsNameTheField) {
  EXPECT_EQ(complaint("{}"), "the field 'name' is missing");
  EXPECT_EQ(complaint(R"({"name":"a","leaves":[{},{"small":256}]})"),
            "leaves[1].small: the number is out of range");
  EXPECT_EQ(complaint(R"({"name":"a","leaves":[{"end":"middle"}]})"),
            "leaves[0].end: unknown value 'middle'; valid: initiator, target");
  EXPECT_EQ(complaint(R"({"name":"a","gbsp":1})", UnknownFields::refuse),
            "unknown field 'gbsp'; valid: name, gbps, leaves, counts");
}

TEST(Json, RefusesDeepNesting) {
  EXPECT_EQ(complaint(std::string(100000, '[')), "JSON is nested more than 64 levels deep");
}

TEST(Json, TextThatIsNotUtf8StillGivesValidJson) {
  EXPECT_EQ(from_json<Tree>(to_json(Tree{.name = "a\xff"})).name, "a\xef\xbf\xbd");
}

}  // namespace
}  // namespace pairqual

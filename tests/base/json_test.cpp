#include "base/json.hpp"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/end.hpp"
#include "base/random.hpp"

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
  EXPECT_EQ(to_json_line(Tree{.name = "a", .leaves = {{.small = 1, .end = End::target}}}),
            R"({"name":"a","leaves":[{"small":1,"end":"target"}]})");
}

TEST(Json, ReadsWhatItWrote) {
  const std::string text = R"({"name":"a","gbps":1.5,"leaves":[],"counts":{"x":-1,"y":2}})";
  EXPECT_EQ(to_json_line(from_json<Tree>(text)), text);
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
            "unknown field 'gbsp' (did you mean 'gbps'?); valid: name, gbps, leaves, counts");
}

TEST(Json, RefusesDeepNesting) {
  EXPECT_EQ(complaint(std::string(100000, '[')), "JSON is nested more than 64 levels deep");
}

TEST(Json, SaysWhereTheSyntaxIsWrong) {
  EXPECT_TRUE(complaint("{\n\"name\" 1}").starts_with("not valid JSON: parse error at line 2"));
  EXPECT_TRUE(complaint("").starts_with("not valid JSON"));
  EXPECT_TRUE(complaint(R"({"name":"a"} x)").starts_with("not valid JSON"));
}

TEST(Json, ToleratesWhatOtherProgramsWrite) {
  EXPECT_EQ(from_json<Tree>("\xef\xbb\xbf{\"name\":\"a\"}").name, "a");
  EXPECT_EQ(from_json<Tree>(R"({"name":"a","gbps":100000000000000000000})").gbps, 1e20);
  EXPECT_EQ(from_json<Tree>(R"({"name":"a","gbps":2,"name":"b"})").name, "b");
  EXPECT_FALSE(from_json<Tree>(R"({"name":"a","gbps":null})").gbps);
}

TEST(Json, BothReadersAgreeOnAnyDamagedLine) {
  const auto outcome = [](auto read) {
    try {
      return to_json_line(read());
    } catch (const InputError& error) {
      const std::string message = error.what();
      const bool no_line = message.starts_with("not valid JSON") || message == "expected an object";
      return no_line ? "not a line" : message;
    }
  };
  const std::string whole =
      "\xef\xbb\xbf"
      R"({"name":"a\u00e9\n","gbps":100000000000000000000,"leaves":[{"small":1},{"end":null}],)"
      R"("later":[true,false,null,-1.5e3,{"x":[]}],"counts":{"x":-10,"y":20}})";
  const std::string_view alphabet = "{}[]\",:\\ 0129.-+eEntu\xff\r";
  ASSERT_EQ(from_json_line<Tree>(whole).gbps, 1e20);
  Random random{5};
  int accepted = 0;
  for (int trial = 0; trial < 20'000; ++trial) {
    std::string text = whole;
    do {
      const std::size_t at = random.below(text.size() + 1);
      text.replace(at, random.chance(0.05) ? text.size() : random.below(3), random.below(2),
                   alphabet[random.below(alphabet.size())]);
    } while (random.chance(0.4));
    if (random.chance(0.05)) text += whole.substr(3);
    const std::string expected = outcome([&] { return from_json<Tree>(text); });
    ASSERT_EQ(outcome([&] { return from_json_line<Tree>(text); }), expected) << text;
    accepted += expected.starts_with('{') ? 1 : 0;
  }
  EXPECT_GT(accepted, 1000);
  EXPECT_THROW(from_json_line<Tree>(std::string(100'000, '[') + std::string(100'000, ']')),
               InputError);
}

TEST(Json, NumbersMustFitTheirFields) {
  EXPECT_EQ(complaint(R"({"name":"a","counts":{"x":9223372036854775808}})"),
            "counts.x: the number is too large");
  EXPECT_EQ(complaint(R"({"name":"a","counts":{"x":1.5}})"), "counts.x: expected a whole number");
  EXPECT_EQ(complaint(R"({"name":"a","leaves":[{"small":-1}]})"),
            "leaves[0].small: expected a whole number, 0 or more");
}

TEST(Json, AnyValueIsWrittenAsAnotherLibraryReadsAndIndentsIt) {
  Random random{9};
  for (int trial = 0; trial < 300; ++trial) {
    Tree tree{.leaves = std::vector<Leaf>(random.below(3))};
    while (random.chance(0.8)) tree.name += static_cast<char>(random.below(128));
    if (random.chance(0.5)) tree.counts[tree.name] = -trial;
    const auto compact = nlohmann::ordered_json::parse(to_json_line(tree));
    ASSERT_EQ(compact.at("name"), tree.name);
    ASSERT_EQ(to_json(tree), compact.dump(2));
    std::string streamed;
    stream_json(tree, [&](std::string_view piece) { streamed += piece; });
    ASSERT_EQ(streamed, compact.dump(2));

    tree.gbps = trial % 2 == 0 ? trial : std::bit_cast<double>(random.below(UINT64_MAX));
    if (!std::isfinite(*tree.gbps)) continue;
    ASSERT_TRUE(nlohmann::ordered_json::parse(to_json_line(tree)).at("gbps").is_number_float());
    ASSERT_EQ(from_json<Tree>(to_json_line(tree)).gbps, tree.gbps);
  }
  EXPECT_FALSE(from_json<Tree>(to_json_line(Tree{.gbps = NAN})).gbps);
}

TEST(Json, ALongListGoesOutInPiecesWithOneEntryALine) {
  const Tree tree{.name = "a", .leaves = std::vector<Leaf>(5000)};
  std::string text;
  int pieces = 0;
  stream_json(tree, [&](std::string_view piece) {
    text += piece;
    ++pieces;
  });
  EXPECT_GT(pieces, 1);
  EXPECT_TRUE(text.ends_with(",\n    {\"small\":7,\"end\":\"initiator\"}\n  ]\n}"));
  EXPECT_EQ(from_json<Tree>(text).leaves.size(), 5000);
}

TEST(Json, TextThatIsNotUtf8StillGivesValidJson) {
  EXPECT_EQ(from_json<Tree>(to_json_line(Tree{.name = "a\xff"})).name, "a\xef\xbf\xbd");
}

}  // namespace
}  // namespace pairqual

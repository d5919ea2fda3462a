#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/errors.hpp"
#include "harness/server/answers.hpp"
#include "harness/server/health_server.hpp"

namespace pairqual {
namespace {

TEST(ListenAddress, IsLoopbackUnlessAnotherIsNamed) {
  for (const auto& [text, host] :
       std::map<std::string, std::string>{{"9464", "127.0.0.1"},
                                          {":9464", "127.0.0.1"},
                                          {"localhost:9464", "127.0.0.1"},
                                          {"0.0.0.0:9464", "0.0.0.0"},
                                          {"[::1]:9464", "::1"}}) {
    EXPECT_EQ(ListenAddress::parse(text).host, host);
    EXPECT_EQ(ListenAddress::parse(text).port, 9464);
  }
}

TEST(ListenAddress, RefusesWhatItWouldHaveToGuess) {
  for (const char* text : {"", ":", "65536", "-1", "80x", "127.0.0.1", "::1", "::1:80", "[::1]",
                           "[]:80", "[127.0.0.1]:80", "0:80", "node1:80", "http://127.0.0.1:80"}) {
    EXPECT_THROW(ListenAddress::parse(text), InputError) << text;
  }
}

class ServerAnswers : public testing::Test {
 protected:
  [[nodiscard]] std::string said(std::string_view target) const {
    const HttpAnswer answer = answer_to(target, state);
    return std::to_string(answer.status) + " " + answer.own;
  }

  const HostReadiness passing{.fresh_for = Seconds{60}, .stale = "too old"};
  Board board{.all = passing};
  ServedFiles files = files_before_first_round();
  WatcherState state{.board = board, .files = files, .alive_timeout = Seconds{5}};
};

TEST_F(ServerAnswers, APassGrowsOldWithNoWordFromTheWatcher) {
  board.hosts["a"] = {.fresh_for = Seconds{90}};
  EXPECT_EQ(said("/readyz"), "200 ok\n");
  state.board_age = Seconds{61};
  EXPECT_EQ(said("/readyz"), "503 too old\n");
  EXPECT_EQ(said("/readyz?host=a"), "200 ok\n");
  EXPECT_EQ(said("/healthz"), "200 ok\n");
  EXPECT_THAT(said("/live.json"), testing::HasSubstr(R"("old":"too old")"));
  state.board_age = Seconds{91};
  EXPECT_EQ(said("/readyz?host=a"), "503 the results are too old\n");
}

TEST_F(ServerAnswers, AReasonIsOneLine) {
  board.all.problem = "one\ntwo\r\x1b[0m";
  EXPECT_THAT(said("/readyz"), testing::MatchesRegex("503 one two[ -~]*\n"));
}

TEST_F(ServerAnswers, OnlyTheNameOfOneWatchedHostIsReady) {
  for (const char* host : {"a.site1", "b", "c.site1", "c.site2", "10.0.0.1"})
    board.hosts[host] = passing;
  board.all.problem = "another host fails";
  for (const std::string name : {"a", "A.Site1", "a%2Esite1", "b.site1", "c.site2", "10.0.0.1"})
    EXPECT_EQ(said("/readyz?host=" + name), "200 ok\n") << name;
  for (const std::string name : {"", "*", "a.site2", "c", "10", "a%00", "b.x,c", "%", "<b>"})
    EXPECT_THAT(said("/readyz?host=" + name), testing::MatchesRegex("503 [a-z; ]*\n")) << name;
  for (const std::string query : {"hots=a", "host", "host=a&host=c"})
    EXPECT_THAT(said("/readyz?" + query), testing::StartsWith("400")) << query;
}

TEST_F(ServerAnswers, AgesGoOnBetweenRounds) {
  board.devices = {{"a/x", {"a", Seconds{2}}}, {"a/\"y", {"a"}}};
  state.board_age = Seconds{3};
  EXPECT_THAT(said("/metrics"), testing::HasSubstr(R"(device="a/x",synthetic="false"} 5.0000)"));
  EXPECT_THAT(said("/metrics"), testing::HasSubstr(R"(device="a/\"y",synthetic="false"} +Inf)"));
}

TEST_F(ServerAnswers, FilesThatCannotBeReadAreNotServedAsEmpty) {
  EXPECT_THAT(said("/metrics"), testing::StartsWith("200"));
  files = read_served_files(TEST_DATA "/no-such-folder");
  for (const char* path : {"/metrics", "/summary.json"})
    EXPECT_THAT(said(path), testing::StartsWith("503 cannot read"));
  EXPECT_THAT(said("/live.json"), testing::HasSubstr("cannot read"));
}

}  // namespace
}  // namespace pairqual

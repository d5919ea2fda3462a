#include <fmt/format.h>
#include <gmock/gmock.h>

#include <fstream>

#include "base/errors.hpp"
#include "base/files.hpp"
#include "base/random.hpp"
#include "reports/import/sources.hpp"
#include "reports/input/csv_table.hpp"
#include "tests/reports/temporary_folder.hpp"

namespace pairqual {
namespace {

using testing::ElementsAre;

TEST(Dates, UsualSpellingsGiveOneInstant) {
  for (const char* text : {"2026-11-25T20:30:00Z",
                           "2026-11-25 20:30",
                           "2026-11-25T20:30:00",
                           "2026/11/25 20:30:00",
                           "2026-11-26 04:30:00 +0800",
                           "2026-11-25T15:30-05",
                           "2026-11-25 20:30:00,000 UTC",
                           "2026-11-26 04:30 GMT+8",
                           "25.11.2026 20:30",
                           "25/11/2026 20:30",
                           "11/25/26 8:30 PM",
                           "25-Nov-2026 20:30",
                           "November 25th, 2026 at 8:30pm",
                           "Wed Nov 25 20:30:00 UTC 2026",
                           "Wed, 25 Nov 2026 21:30:00 +0100",
                           "Wed Nov 25 20:30:00 2026",
                           "Wedn. 25nov26 20:30",
                           "2026-Novem-25_20:30z",
                           "25th of November 2026, 8:30:00\u202FPM",
                           "2026-11-26 02:00 +530",
                           "2026-11-25 20:29:60",
                           "2026-11-25 20:30:00.0000009",
                           "20261125_203000",
                           "20261125T203000Z",
                           "20261125203000",
                           "2026年11月25日 20:30",
                           "1795638600",
                           "1795638600000",
                           "46351.8541667"}) {
    EXPECT_EQ(format_time(read_time(text).time), "2026-11-25T20:30:00.000000Z") << text;
  }
  EXPECT_EQ(read_time("11/25/2026 12:05 AM").time, read_time("2026-11-25 00:05").time);
}

TEST(Dates, AYearOfTwoDigitsIsInThisCentury) {
  EXPECT_EQ(read_time("31.12.99").time, read_time("2099-12-31").time);
}

TEST(Dates, WhatIsAmbiguousOrImpossibleIsRefused) {
  for (const char* text : {"03/11/2026", "26-11-03", "2026-13-01", "2026-11-03 25:00", "08:30",
                           "8.4", "2026-11-03 08:30 CST", "2026-11-03 13:00 PM", "yesterday", ":",
                           "", "1.2.3", "112 2026", "3 Nov 202", "3 Nov Dec 2026",
                           "3 marraskuu 2026", "2026-11-03 08:60", "2026-11-03 08:30 +15"}) {
    EXPECT_THROW(read_time(text), InputError) << text;
  }
  EXPECT_EQ(read_time("03/11/2026", {DateOrder::month_first}).time, read_time("2026-03-11").time);
  EXPECT_THROW(read_time("25/11/2026", {DateOrder::month_first}), InputError);
}

TEST(Spellings, DeviceListsAndDurations) {
  for (const char* text : {"[5, 6]", "5 6", "5/6", "5;6", "['5','6']", "5<->6", "(5.0, 6.0)"}) {
    EXPECT_THAT(read_device_list(text), ElementsAre("5", "6")) << text;
  }
  EXPECT_THAT(read_device_list("node-1/mlx5_0:2,node-2/mlx5_1"),
              ElementsAre("node-1/mlx5_0:2", "node-2/mlx5_1"));
  for (const char* text : {"1191.5", "1191,5", "1,191.5", "1.191,5", "1191.5s", "0:19:51.5"}) {
    EXPECT_DOUBLE_EQ(read_seconds(text).count(), 1191.5) << text;
  }
  for (const char* text : {"-1", "inf", "3:11", "about 8", "1e300"}) {
    EXPECT_THROW(read_seconds(text), InputError) << text;
  }
}

TEST(CsvTable, QuotedCellsSurviveWhateverTheyHold) {
  Random random{1};
  for (int trial = 0; trial < 300; ++trial) {
    const char separator = ",;\t|"[random.below(4)];
    std::string text = fmt::format("a{}b\n", separator);
    std::vector<std::vector<std::string>> rows(1 + random.below(4));
    for (std::vector<std::string>& cells : rows) {
      for (const char end : {separator, '\n'}) {
        std::string cell;
        text += "\"<";
        for (std::uint64_t length = random.below(6); length > 0; --length) {
          cell += ",;\t|\"\n [x"[random.below(9)];
          text.append(cell.back() == '"' ? 2 : 1, cell.back());
        }
        text += fmt::format(">\"{}", end);
        cells.push_back("<" + cell + ">");
      }
    }
    std::vector<std::vector<std::string>> read;
    CsvTable{text, {{"a"}, {"b"}}}.for_each_row(
        [&](const CsvRow& row) { read.push_back(row.cells); });
    ASSERT_EQ(read, rows) << text;
  }
}

TEST(Import, ADamagedFileIsReadOrRefusedByName) {
  const TemporaryFolder folder;
  const std::vector<std::string> path{folder.path() / "damaged"};
  const ImportOptions options{.defaults = {.devices = {"0", "1"}}};
  Random random{2};
  for (const char* sample : {"epochs.csv", "googletest.json", "pytest.xml", "ci.log"}) {
    const std::string whole = read_input_file(fmt::format("{}/import/{}", TEST_DATA, sample));
    for (int trial = 0; trial < 200; ++trial) {
      std::string text = whole;
      text.erase(random.below(text.size()), random.below(30));
      text[random.below(text.size())] = whole[random.below(whole.size())];
      if (random.chance(0.2)) text.resize(random.below(text.size()));
      std::ofstream{path[0]} << text;
      try {
        for (const Attempt& attempt : import_files(path, options).run.attempts) {
          ASSERT_FALSE(attempt.case_name.empty() || attempt.initiator.empty()) << text;
          ASSERT_EQ(attempt.reason.empty(), attempt.outcome == Outcome::pass) << text;
        }
      } catch (const InputError& error) {
        ASSERT_THAT(error.what(), testing::StartsWith(path[0])) << text;
      }
    }
  }
}

}  // namespace
}  // namespace pairqual

// The columns that users' tables share.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <fstream>

#include "base/text.hpp"
#include "reports/import/import.hpp"
#include "reports/input/figure_column.hpp"
#include "reports/input/known_issues_file.hpp"
#include "reports/input/topology_file.hpp"
#include "tests/reports/temporary_folder.hpp"

namespace pairqual {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Tables : public testing::Test {
 protected:
  std::string saved(const std::string& text) {
    std::string path = folder_.path() / fmt::format("{}.csv", ++files_);
    std::ofstream{path} << text;
    return path;
  }

  std::string pair_in(const std::string& header, const std::string& row) {
    const std::vector paths{saved(fmt::format("case,outcome,{}\nput,pass,{}\n", header, row))};
    const Attempt attempt = import_files(paths, {}).run.attempts.at(0);
    return fmt::format("{} {} {}", attempt.initiator, attempt.directed ? ">" : "&", attempt.target);
  }

  // Those of n1/m0, n1/m1, n2/m0 and n2/m1 whose failure towards n9/m0 is excused.
  std::string excused_by(const std::string& header, const std::vector<std::string>& rows) {
    std::string text = header + ",expires\n";
    for (const std::string& row : rows) text += row + ",2030-01-01\n";
    const std::vector<KnownIssue> issues = read_known_issues(saved(text));
    std::vector<std::string> devices{"n1/m0", "n1/m1", "n2/m0", "n2/m1"};
    std::erase_if(devices, [&](const std::string& device) {
      return std::ranges::none_of(
          issues, [&](const KnownIssue& issue) { return issue.covers(device, "n9/m0", true); });
    });
    return join(devices, " ");
  }

  std::string outcomes_in(const std::string& header, const std::vector<std::string>& rows) {
    std::string text = "from,to,case," + header + "\n";
    for (const std::string& row : rows) text += "5,6,put," + row + "\n";
    return join(texts_of(import_files(std::vector{saved(text)}, {}).run.attempts,
                         [](const Attempt& one) { return std::string{name_of(one.outcome)}; }),
                " ");
  }

 private:
  TemporaryFolder folder_;
  int files_ = 0;
};

// Of the first row. -1 if it was not read.
double first_figure(Quantity quantity, const std::string& heading, const std::string& cells) {
  std::string text = "row|" + heading + "\n";
  for (const std::string& cell : split(cells, '|')) text += "x|" + cell + "\n";
  CsvTable table{text, {{"row"}}};
  FigureColumn column{table, quantity};
  std::vector<double> figures;
  table.for_each_row([&](const CsvRow& row) { figures.push_back(column.read(row).value_or(-1)); });
  EXPECT_EQ(figures[0] < 0,
            !column.note().empty() || !table.find({heading}) || table.unread_columns().size() == 2)
      << heading << ": what is left out must be named";
  return figures[0];
}

TEST(Figures, AUnitIsConvertedAndNeverGuessed) {
  struct Example {
    Quantity quantity;
    std::string heading;
    std::string cells;
    double figure;
  };
  using enum Quantity;
  for (const Example& one : std::vector<Example>{
           {bandwidth, "BW (GB/s)", "12.5", 100},
           {bandwidth, "BW average[MB/sec]", "12500", 100},
           {bandwidth, "Throughput, Mbit/s", "2500", 2.5},
           {bandwidth, "bandwidth_gbps", "97", 97},
           {bandwidth, "GBPS", "97", 97},
           {bandwidth, "GBps", "10", 80},
           {bandwidth, "GiB/s", "1", 8.589934592},
           {bandwidth, "Bandwidth", "25 GB/s", 200},
           {bandwidth, "Bandwidth (Gb/s)", "800 Mb/s", 0.8},
           {bandwidth, "Bandwidth", "25", -1},
           {bandwidth, "BANDWIDTH (GB/S)", "25", -1},
           {bandwidth, "bandwidth (gb/s)", "25", -1},
           {bandwidth, "Bandwidth (Mpps)", "25", -1},
           {bandwidth, "Bandwidth limit (Gb/s)", "25", -1},
           {bandwidth, "Link speed (Gb/s)", "400", -1},
           {bandwidth, "BW (MB/s)", "12,500", -1},
           {bandwidth, "BW (MB/s)", "12,500|980.5", 100},
           {bandwidth, "BW (MB/s)", "12.500|980,5", 100},
           {bandwidth, "BW (Gb/s)", "12,500|98,5", 12.5},
           {bandwidth, "BW (MB/s)", "12 500,0", 100},
           {duration, "duration_ms", "1500", 1.5},
           {duration, "Elapsed (min)", "2", 120},
           {duration, "Time [µs]", "500", 0.0005},
           {duration, "Duration (ticks)", "500", -1},
           {latency, "t_avg[usec]", "2.5", 2.5e-6},
           {latency, "Latency in ns", "900", 9e-7},
           {latency, "p99 latency (us)", "9", -1},
           {size, "Message size (KiB)", "64", 65536},
           {size, "#bytes", "1,024", 1024},
           {size, "size", "8M", 8 << 20},
       }) {
    EXPECT_NEAR(first_figure(one.quantity, one.heading, one.cells), one.figure,
                std::abs(one.figure) * 1e-12)
        << one.heading << " " << one.cells;
  }
}

TEST_F(Tables, TheEndsOfAPairMayBeSpreadOverColumns) {
  EXPECT_EQ(pair_in("Source Node,Source HCA,Dest Node,Dest HCA", "a,m0,b,m1"), "a/m0 > b/m1");
  EXPECT_EQ(pair_in("src,src_nic,dst,dst_nic", "a,m0,b,m1"), "a/m0 > b/m1");
  EXPECT_EQ(pair_in("client,server,nic", "a,b,m0"), "a/m0 > b/m0");
  EXPECT_EQ(pair_in("host,nic,peer_host,peer_nic", "a,m0,b,m1"), "a/m0 > b/m1");
  EXPECT_EQ(pair_in("host_from,host_to", "a,b"), "a/nic > b/nic");
  EXPECT_EQ(pair_in("host1,nic1,host2,nic2", "b,m0,a,m1"), "a/m1 & b/m0");
  EXPECT_EQ(pair_in("hosts,nic", "n[08,10],m0"), "n08/m0 & n10/m0");
  EXPECT_EQ(pair_in("devices", "n[08-09]/m0"), "n08/m0 & n09/m0");
  EXPECT_EQ(pair_in("nodes,from,to", "2,5,6"), "5 > 6");
  EXPECT_EQ(pair_in("host,devices,target", "h,5 6,x86"), "h/5 & h/6");
  EXPECT_THROW(pair_in("src_host,src,dst_host,dst", ",m0,b,m1"), InputError);
  EXPECT_THROW(pair_in("host,from,to", "n[01-16],5,6"), InputError);
}

TEST_F(Tables, TheCellsShowWhetherAnEndIsAHost) {
  EXPECT_EQ(pair_in("src,dst,nic", "n1,n2,mlx5_0"), "n1/mlx5_0 > n2/mlx5_0");
  EXPECT_EQ(pair_in("src,dst,nic", "mlx5_0,mlx5_1,cx6"), "mlx5_0 > mlx5_1");
  EXPECT_EQ(pair_in("client,server", "n1,n2"), "n1/nic > n2/nic");
  EXPECT_EQ(pair_in("client,server", "n1/m0,n2/m1"), "n1/m0 > n2/m1");
  EXPECT_EQ(pair_in("host,client,server", "h,5,6"), "h/5 > h/6");
  EXPECT_EQ(pair_in("host,devices,node1,node2", "h,5 6,0,1"), "h/5 & h/6");
  EXPECT_EQ(pair_in("host,devices,client,server", "h,5 6,perftest,perftest"), "h/5 & h/6");
  EXPECT_EQ(pair_in("host,nic,client,server", "n1,m0,n1,n2"), "n1/m0 > n2/m0");
}

TEST_F(Tables, APassNeedsEveryColumnToAgree) {
  EXPECT_EQ(outcomes_in("result,status", {"pass,FAILED", "fail,ok", "n/a,error", "pass,aborted",
                                          "pass,completed", "pass,"}),
            "fail fail error skip pass pass");
  EXPECT_EQ(outcomes_in("result,gbps", {"pass,0", "pass,0.1", "pass,", "fail,0"}),
            "error pass pass fail");
  EXPECT_EQ(outcomes_in("result,bandwidth", {"pass,0.00", "pass,0 gb/s"}), "error error");
}

TEST_F(Tables, ACaseNamedSumIsNoTotal) {
  const auto read = [&](const std::string& rows) {
    return import_files(std::vector{saved("from,to,case,outcome\n" + rows)}, {}).run;
  };
  const StoredRun run = read("5,6,sum,fail\n,,Sum,1\n");
  EXPECT_EQ(run.attempts.size(), 1U);
  EXPECT_THAT(run.record.warnings, ElementsAre(HasSubstr("left out line 3 as totals")));
  EXPECT_THROW(read("5,6,put,pass\n5,6,sum,\n"), InputError);
}

TEST_F(Tables, ARowThatIsACommentExcusesNothing) {
  EXPECT_EQ(excused_by("host,nic", {"# n1,m0", "#n1,m1", "not n2,m0", "n2,m1"}), "n2/m1");
  EXPECT_EQ(excused_by("ticket,host,nic", {"# old,n1,m0", "#41,n1,m1"}), "n1/m1");
}

TEST_F(Tables, ACellThatIsUnknownOrMergedDoesNotMeanAll) {
  EXPECT_EQ(excused_by("host,nic", {"unknown,m1", "#N/A,m1"}), "");
  EXPECT_EQ(excused_by("host,nic", {"n1,m0", ",m1"}), "n1/m0");
  EXPECT_EQ(excused_by("host,nic", {",m1", "n1,m0"}), "n1/m0 n1/m1 n2/m1");
  EXPECT_EQ(excused_by("host,nic", {"n1,n2/m1"}), "");
  EXPECT_EQ(excused_by("host,from,to", {"n1,n2/m1,n9/m0", "n9,n1/m1,n9/m0"}), "n1/m1");
  EXPECT_EQ(excused_by("src host,src,dst host,dst", {"n1,n2/m1,*,*"}), "");
  EXPECT_EQ(excused_by("src host,dst host,nic", {"n1,*,m0", "n2,*,", "n2,*,unknown"}), "n1/m0");
  EXPECT_EQ(excused_by("client,server", {"n2,n9"}), "n2/m0 n2/m1");
}

TEST_F(Tables, OnlyAHeadingThatIsAllRemarkIsNoLimit) {
  for (const char* heading : {"Issue host", "RMA node", "TicketStatus", "Bug firmware", ""})
    EXPECT_EQ(excused_by(fmt::format("host,{},nic", heading), {"n1,closed,m1"}), "") << heading;
  for (const char* heading : {"Issue date", "RMA no.", "Reported by", "Root cause", "#"})
    EXPECT_EQ(excused_by(fmt::format("host,{},nic", heading), {"n1,x,m1"}), "n1/m1") << heading;
  EXPECT_EQ(excused_by(",host,nic", {"0,n1,m1"}), "n1/m1") << "the rows' numbers";
  EXPECT_EQ(excused_by("host,nic,approved", {"n1,m0,", "n1,m1,yes", "n2,m0,-"}), "n1/m1");
  EXPECT_EQ(excused_by("host,nic,status", {"n1,m0,", "n1,m1,open"}), "n1/m1");
}

TEST_F(Tables, AColumnThatIsNotReadNeverWidensAnExcuse) {
  for (const auto& [column, excuses] :
       std::map<std::pair<std::string, std::string>, bool>{{{"Rack", "r7"}, false},
                                                           {{"Rack", ""}, true},
                                                           {{"MTU", "any"}, true},
                                                           {{"test id", "4"}, false},
                                                           {{"hostname", "b"}, false},
                                                           {{"dst port", "2"}, false},
                                                           {{"nic", "m0"}, false},
                                                           {{"Status", "closed"}, false},
                                                           {{"Status", "Open"}, true},
                                                           {{"Ticket URL", "x"}, true},
                                                           {{"addedBy", "kim"}, true},
                                                           {{"note: rack", "r7"}, true}}) {
    TableNotes notes;
    const std::string text =
        fmt::format("host,from,to,expires,{}\na,*,*,2030-01-01,{}\n", column.first, column.second);
    EXPECT_EQ(read_known_issues(saved(text), &notes).size(), excuses ? 1U : 0U) << text;
    ASSERT_EQ(notes.size(), excuses ? 1U : 2U) << text;
    EXPECT_THAT(notes[0], HasSubstr(fmt::format("ignored the column '{}'", column.first)));
  }
}

TEST_F(Tables, AKnownIssueTakesTheHeadingsOfResults) {
  const std::vector<KnownIssue> issues = read_known_issues(
      saved("Src Host,Src NIC,Dst Host,Dst NIC,Case Name,Valid until\n"
            "n[01,03],mlx5_[01],N09.lab,*,put.*,25/11/2030\nn5,0,n6,0,,01/02/2030\n"));
  ASSERT_EQ(issues.size(), 2U);
  EXPECT_TRUE(issues[0].covers("n03.lab/mlx5_1", "n09/mlx5_4", true));
  EXPECT_FALSE(issues[0].covers("n02/mlx5_1", "n09/mlx5_4", true));
  EXPECT_FALSE(issues[0].covers("n03/mlx5_2", "n09/mlx5_4", true));
  EXPECT_FALSE(issues[0].covers("n03/mlx5_1", "n09.prod/mlx5_4", true));
  EXPECT_FALSE(issues[0].covers("n09/mlx5_4", "n03/mlx5_1", true));
  EXPECT_FALSE(issues[0].covers_case("get.1k"));
  EXPECT_THAT(format_time(issues[1].expires), HasSubstr("2030-02-01"));
}

TEST_F(Tables, OneHostGoesBeforeAListAndAListBeforeAWildcard) {
  const std::vector<DeviceName> devices{{"r1n09", "m0"}, {"r2n10.lab", "m0"}, {"r1n1", "m0"}};
  const auto rows = read_topology(
      saved("Nodes,NIC,Leaf\nr*,*,wild\nr[1-2]n[08-10,12],*,listed\nR1N09.lab,*,own\n"));
  EXPECT_THAT(texts_of(place_devices(rows, devices), &Placement::leaf_switch),
              ElementsAre("own", "listed", "wild"));
}

}  // namespace
}  // namespace pairqual

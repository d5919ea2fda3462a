#include <gmock/gmock.h>
#include <sys/stat.h>

#include <fstream>

#include "base/errors.hpp"
#include "base/random.hpp"
#include "harness/inventory/sources.hpp"
#include "harness/inventory/versions.hpp"
#include "tests/reports/temporary_folder.hpp"

namespace pairqual {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Key;

class MadeUpHost : public testing::Test {
 protected:
  std::string write(const std::string& path, const std::string& content) {
    const std::filesystem::path file = root() / path;
    std::filesystem::create_directories(file.parent_path());
    std::ofstream{file} << content;
    return file;
  }

  [[nodiscard]] const std::filesystem::path& root() const { return folder_.path(); }

  FoundVersions find(const VersionSources& site = {}, const NamedTexts& environment = {}) {
    return find_versions(root(), site, environment);
  }

 private:
  TemporaryFolder folder_;
};

TEST(Versions, ComeFromTheFilesAndNotFromTheFolderCalled930) {
  const std::string root = TEST_DATA "/ascend-root";
  const std::string home = "/usr/local/Ascend/cann-9.3.0";
  for (const std::string& spelling : {home, root + home}) {
    EXPECT_EQ(find_versions(root, {}, {{"ASCEND_HOME_PATH", spelling}}).versions,
              (NamedTexts{{"ascend_driver", "25.7.rc1.12"},
                          {"cann_hcomm", "9.2.0 (build 20261009_000323778)"}}));
  }
}

TEST(Versions, KeysTakeAnyCaseAndValuesMayBeQuotedOrHoldEqualsSigns) {
  EXPECT_EQ(version_in_keys("VERSION = \"1.2\"\r\n"), "1.2");
  EXPECT_EQ(version_in_keys("version='a=b'"), "a=b");
  EXPECT_EQ(version_in_keys("firmware_version=1.0\nVersion=7.5\n"), "7.5");
  EXPECT_EQ(version_in_keys("Version=25.7\nInnerversion=V100\npackage_version=25.7\n"),
            "25.7 (build V100)");
  EXPECT_EQ(version_in_keys("firmware_version=1.0\nVersion=\n#Version=2\n"), std::nullopt);
  EXPECT_EQ(without_build_stamp("25.7 (build V100)"), "25.7");
}

TEST(Versions, OtherLinesNeverChangeTheVersion) {
  Random random{7};
  constexpr std::string_view alphabet = "=\"'\n\r #versionV_1.";
  for (int round = 0; round < 2000; ++round) {
    std::string noise(random.below(40), ' ');
    for (char& c : noise) c = alphabet[random.below(alphabet.size())];
    ASSERT_EQ(version_in_keys("Version=9.2.0\n" + noise), "9.2.0") << noise;
  }
}

TEST_F(MadeUpHost, EveryVendorsFileIsRead) {
  const std::string latest = "usr/local/Ascend/ascend-toolkit/latest/";
  write("usr/local/Ascend/firmware/version.info", "Version=7.5.0\nfirmware_version=1.0\n");
  write(latest + "hccl/version.info", "Version=7.6\ntimestamp=20250101\n");
  write(latest + "aarch64-linux/ascend_toolkit_install.info", "version=8.0\ninnerversion=V1\n");
  write("proc/driver/nvidia/version", "NVRM version: NVIDIA  550.54.15\nGCC version: 12\n");
  write("sys/module/mlx5_core/version", "24.10-1.1.4\n");
  write("opt/mellanox/doca/applications/VERSION", "2.9.1008\n");
  const std::string tool = write("usr/bin/ofed_info", "#!/bin/sh\necho \"OFED-24.10$1:\"\n");
  ASSERT_EQ(chmod(tool.c_str(), 0700), 0);
  EXPECT_EQ(find().versions, (NamedTexts{{"ascend_firmware", "7.5.0"},
                                         {"cann_hccl", "7.6 (build 20250101)"},
                                         {"cann_toolkit", "8.0 (build V1)"},
                                         {"doca", "2.9.1008"},
                                         {"nvidia_driver", "NVRM version: NVIDIA 550.54.15"},
                                         {"ofed_installed", "OFED-24.10-s"},
                                         {"ofed_loaded", "24.10-1.1.4"}}));
}

TEST_F(MadeUpHost, OnlyOneCannInstallationCounts) {
  write("usr/local/Ascend/cann/share/info/hcomm/version.info", "Version=9.2.0\n");
  write("usr/local/Ascend/ascend-toolkit/latest/hccl/version.info", "Version=7.6\n");
  EXPECT_EQ(find().versions, (NamedTexts{{"cann_hcomm", "9.2.0"}}));
  const FoundVersions elsewhere = find({}, {{"ASCEND_HOME_PATH", "/opt/gone"}});
  EXPECT_EQ(elsewhere.versions, (NamedTexts{{"cann", "unknown"}}));
  EXPECT_THAT(elsewhere.unread, ElementsAre(HasSubstr("ASCEND_HOME_PATH=/opt/gone")));
}

TEST_F(MadeUpHost, ASitesSourcesGiveKeysTextOrADigest) {
  write("sys/module/mlx5_core/version", "24.10\n");
  const FoundVersions found = find({.files = {{"keys", write("a", "name=x\nVersion=3\n")},
                                              {"text", write("b", "\nrelease 4\n  build 17\n")},
                                              {"binary", write("c", std::string(1, '\0'))}},
                                    .commands = {{"ofed_loaded", "echo mine"}}});
  EXPECT_EQ(found.versions, (NamedTexts{{"binary", "sha256:6e340b9cffb37a98"},
                                        {"keys", "3"},
                                        {"ofed_loaded", "mine"},
                                        {"text", "release 4 build 17"}}));
  EXPECT_THAT(found.unread, ElementsAre());
}

TEST_F(MadeUpHost, ASourceThatFailsOrHangsIsUnknownAndCostsNoOther) {
  write("usr/local/Ascend/driver/version.info", "Innerversion=V1\n");
  ASSERT_EQ(mkfifo((root() / "pipe").c_str(), 0600), 0);
  const FoundVersions found = find({.files = {{"gone", root() / "gone"}, {"pipe", root() / "pipe"}},
                                    .commands = {{"a_hang", "sleep 100"},
                                                 {"fails", "echo 1.0; exit 4"},
                                                 {"good", "echo 1.0"},
                                                 {"long", "seq 1000"},
                                                 {"silent", "true"}},
                                    .command_deadline = Seconds{2}});
  for (const auto& [name, version] : found.versions) {
    EXPECT_EQ(version, name == "good" ? "1.0" : "unknown") << name;
  }
  EXPECT_THAT(found.unread,
              ElementsAre(HasSubstr("no Version= line"), HasSubstr("No such file"),
                          HasSubstr("not a regular file"), HasSubstr("deadline"),
                          HasSubstr("exit 4"), HasSubstr("over 500 bytes"), HasSubstr("no text")));
}

TEST(Versions, ASiteCannotTakeAFactsName) {
  EXPECT_NO_THROW(check_version_name("cann_hcomm"));
  for (const char* name : {"", "Kernel", "pairqual", "firmware", "a b", "a\n"}) {
    EXPECT_THROW(check_version_name(name), InputError) << name;
  }
}

TEST_F(MadeUpHost, DigestsAreSha256AndOnlyOfLibrariesInUse) {
  EXPECT_EQ(file_digest(write("abc", "abc")), "sha256:ba7816bf8f01cfea");
  EXPECT_EQ(file_digest(root() / "gone"), std::nullopt);
  const NamedTexts versions = library_versions({});
  EXPECT_THAT(versions.at("libibverbs"), testing::MatchesRegex("sha256:[0-9a-f]{16}"));
  EXPECT_THAT(versions, testing::Not(Contains(Key("libmlx5"))));
}

TEST_F(MadeUpHost, AvailableMemoryIsTheLeastThatAnyGroupHasLeft) {
  EXPECT_EQ(available_memory(root()), std::nullopt);
  write("proc/meminfo", "MemTotal: 9000 kB\nMemAvailable:    8000 kB\n");
  write("proc/self/cgroup", "0::/jobs/one\n");
  write("sys/fs/cgroup/jobs/one/memory.max", "max\n");
  write("sys/fs/cgroup/jobs/one/memory.current", "100\n");
  EXPECT_EQ(available_memory(root()), 8000_KiB);
  write("sys/fs/cgroup/jobs/memory.max", "5000\n");
  write("sys/fs/cgroup/jobs/memory.current", "3000\n");
  write("sys/fs/cgroup/jobs/memory.stat", "anon 2000\nfile_mapped 7\nfile 1000\n");
  EXPECT_EQ(available_memory(root()), 3000U);
  write("sys/fs/cgroup/jobs/memory.current", "7000\n");
  EXPECT_EQ(available_memory(root()), 0U);
}

TEST_F(MadeUpHost, AvailableProcessesAreTheLeastThatAnyGroupHasLeft) {
  const std::optional<std::uint64_t> of_the_user = available_processes(root());
  write("proc/self/cgroup", "0::/jobs/one\n");
  write("sys/fs/cgroup/jobs/one/pids.max", "max\n");
  write("sys/fs/cgroup/jobs/one/pids.current", "3\n");
  EXPECT_EQ(available_processes(root()), of_the_user);
  write("sys/fs/cgroup/jobs/pids.max", "20\n");
  write("sys/fs/cgroup/jobs/pids.current", "13\n");
  EXPECT_EQ(available_processes(root()), 7U);
  write("sys/fs/cgroup/jobs/pids.current", "21\n");
  EXPECT_EQ(available_processes(root()), 0U);
}

TEST_F(MadeUpHost, AvailableMemoryHeedsAContainersOwnGroupOfEitherVersion) {
  write("proc/self/cgroup", "0::/\n");
  write("sys/fs/cgroup/memory.max", "900\n");
  write("sys/fs/cgroup/memory.current", "100\n");
  EXPECT_EQ(available_memory(root()), 800U);
  write("proc/self/cgroup", "3:cpu:/other\n4:memory:/docker/unseen\n");
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", "4000\n");
  write("sys/fs/cgroup/memory/memory.usage_in_bytes", "1500\n");
  write("sys/fs/cgroup/memory/memory.stat", "cache 1\ntotal_cache 500\n");
  EXPECT_EQ(available_memory(root()), 3000U);
}

TEST_F(MadeUpHost, AvailableMemoryHeedsAGroupWithAColonInItsName) {
  write("proc/self/cgroup", "0::/pod.slice:cri-containerd:1\n");
  write("sys/fs/cgroup/pod.slice:cri-containerd:1/memory.max", "900\n");
  write("sys/fs/cgroup/pod.slice:cri-containerd:1/memory.current", "100\n");
  EXPECT_EQ(available_memory(root()), 800U);
}

TEST_F(MadeUpHost, UsableCpusHeedAQuotaOfEitherVersionAboveTheOwnGroup) {
  const std::optional<std::uint32_t> all = usable_cpus(root());
  if (all < 2U) GTEST_SKIP() << "with one processor, no quota can lower the count";
  write("proc/self/cgroup", "3:cpu,cpuacct:/job\n0::/jobs/one\n");
  write("sys/fs/cgroup/jobs/one/cpu.max", "max 100000\n");
  write("sys/fs/cgroup/cpu/job/cpu.cfs_quota_us", "-1\n");
  write("sys/fs/cgroup/cpu/job/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(usable_cpus(root()), all);
  write("sys/fs/cgroup/jobs/cpu.max", "150000 100000\n");
  EXPECT_EQ(usable_cpus(root()), 1U);
  write("sys/fs/cgroup/jobs/cpu.max", "max 100000\n");
  write("sys/fs/cgroup/cpu/job/cpu.cfs_quota_us", "50000\n");
  EXPECT_EQ(usable_cpus(root()), 1U);
}

TEST_F(MadeUpHost, AKillForMemoryShowsInTheHostsCountOrInAGroupOfEitherVersion) {
  write("proc/self/cgroup", "4:memory:/job\n0::/job\n");
  EXPECT_EQ(out_of_memory_count(root()), 0U);
  write("proc/vmstat", "pgfault 7\noom_kill 1\n");
  EXPECT_EQ(out_of_memory_count(root()), 1U);
  write("sys/fs/cgroup/job/memory.events", "max 9\noom 5\noom_kill 2\noom_group_kill 0\n");
  EXPECT_EQ(out_of_memory_count(root()), 3U);
  write("sys/fs/cgroup/memory/job/memory.oom_control", "oom_kill_disable 1\noom_kill 4\n");
  EXPECT_EQ(out_of_memory_count(root()), 7U);
}

TEST(Packages, DpkgGivesOnlyInstalledOnesThatBearOnRdma) {
  EXPECT_EQ(
      parse_dpkg_status("Package: libibverbs1\nStatus: install ok installed\nVersion: 44.0-2\n"
                        "Description: verbs\n Version: 1\n\n"
                        "Package: rdma-core\nStatus: deinstall ok config-files\nVersion: 43\n\n"
                        "Package: perftest\nStatus: install ok half-installed\nVersion: 4.5\n\n"
                        "Package: python3-subprocess\nStatus: install ok installed\nVersion: 1\n\n"
                        "Package: bash\nStatus: install ok installed\nVersion: 5\nDepends: rdma\n\n"
                        "Package: openmpi-bin\nStatus: hold ok installed\nVersion: 4.1.4-3+b1"),
      (NamedTexts{{"libibverbs1", "44.0-2"}, {"openmpi-bin", "4.1.4-3+b1"}}));
  EXPECT_EQ(parse_dpkg_status(""), NamedTexts{});
}

TEST(Packages, RpmJoinsSeveralVersionsInOrderAndSkipsItsWarnings) {
  EXPECT_EQ(parse_rpm_list("kernel-core 5.14.0-427\nbash 5.1-6\nwarning: rdma db is old\n"
                           "rdma-core 48.0-1.el9\nkernel-core 5.14.0-70\n"),
            (NamedTexts{{"kernel-core", "5.14.0-70, 5.14.0-427"}, {"rdma-core", "48.0-1.el9"}}));
}

}  // namespace
}  // namespace pairqual

// Imitates a vendor's two-rank test program, to try `pairqual exec` and its recipe on. The pair
// named in SAMPLE_BROKEN_PAIR ("5,6") spoils what it sends.
#include <gtest/gtest.h>
#include <mpi.h>

#include <cstdlib>
#include <string>

namespace {

std::string variable(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? "" : value;
}

TEST(Job, HasTwoRanks) {
  int size = 0;
  ASSERT_EQ(MPI_Comm_size(MPI_COMM_WORLD, &size), MPI_SUCCESS);
  EXPECT_EQ(size, 2);
}

TEST(Pair, DeliversAWord) {
  constexpr int sent = 2854;
  const bool broken = variable("SAMPLE_BROKEN_PAIR") ==
                      variable("PAIRQUAL_INITIATOR") + "," + variable("PAIRQUAL_TARGET");
  int rank = 0;
  ASSERT_EQ(MPI_Comm_rank(MPI_COMM_WORLD, &rank), MPI_SUCCESS);
  int word = rank == 0 && !broken ? sent : 0;
  ASSERT_EQ(MPI_Bcast(&word, 1, MPI_INT, 0, MPI_COMM_WORLD), MPI_SUCCESS);
  if (rank == 1) {
    EXPECT_EQ(word, sent);
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (MPI_Init(&argc, &argv) != MPI_SUCCESS) return 1;
  testing::InitGoogleTest(&argc, argv);
  const int result = RUN_ALL_TESTS();
  MPI_Finalize();
  return result;
}

// Stands in for the first users' MPI test. While the file `broken` exists, cards 5 and 6 print the
// fault line and then wait for minutes, as their release barrier does.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

int main(int count, char** words) {
  int rank = 0;
  int one = 1;
  int ranks = 0;
  MPI_Init(&count, &words);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Allreduce(&one, &ranks, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  const char* const cards = getenv("ASCEND_RT_VISIBLE_DEVICES");
  if (ranks != 2 || cards == NULL || cards[0] >= cards[2]) return 1;
  printf("[==========] Running 1 test from 1 test suite.\n[ RUN      ] Link.Put1K\n");
  if (strcmp(cards, "5,6") == 0 && access("broken", F_OK) == 0) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    if (rank == 0) {
      printf("[ERROR] sub_class=SQ_TIMEOUT pid=%d at=%lld.%09ld\n", getpid(), (long long)now.tv_sec,
             now.tv_nsec);
    }
    fflush(stdout);
    sleep(189);
    return 1;
  }
  printf("[       OK ] Link.Put1K (1 ms)\n[==========] 1 test from 1 test suite ran. (1 ms total)\n"
         "[  PASSED  ] 1 test.\n");
  return MPI_Finalize();
}

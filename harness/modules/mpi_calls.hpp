// What pairqual needs of MPI, in types that are the same for every MPI.
#pragma once

#include <cstdint>

namespace pairqual {

// Room for a request or a message: a pointer in Open MPI, and an int in MPICH.
struct MpiHandle {
  std::uint64_t bits = 0;
};

struct MpiArrival {
  bool found = false;
  int source = 0;
  int length = 0;
  MpiHandle message;
};

// An int is 0 or MPI's error code. Messages are text, in MPI_COMM_WORLD. One call at a time.
struct MpiCalls {
  const char* (*version)();  // also before init()
  const char* (*error_text)(int code);

  int (*init)(bool* any_thread);            // whether other threads than this one may call too
  int (*join_world)(int* rank, int* size);  // from then on, errors are returned
  int (*finalize)();

  // None of these waits.
  int (*send)(const char* text, int length, int to, MpiHandle* request);
  int (*probe)(MpiArrival* arrival);
  int (*receive)(MpiArrival* arrival, char* text, MpiHandle* request);
  int (*test)(MpiHandle* request, int* ended);

  // MPI_T, which works without init().
  int (*init_tools)();
  int (*read_control_variable)(const char* name, char* text);
};

}  // namespace pairqual

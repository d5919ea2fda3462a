// Compiled once for each kind of MPI.
#include <mpi.h>

#include <array>
#include <cstddef>  // MPICH uses NULL, and does not include it
#include <type_traits>

#include "harness/modules/mpi_calls.hpp"

namespace pairqual {
namespace {

static_assert(MPI_SUCCESS == 0);

template <class Native>
Native native(MpiHandle handle) {
  if constexpr (std::is_pointer_v<Native>) {
    return reinterpret_cast<Native>(handle.bits);
  } else {
    return static_cast<Native>(handle.bits);
  }
}

template <class Native>
MpiHandle handle_of(Native value) {
  if constexpr (std::is_pointer_v<Native>) {
    return {reinterpret_cast<std::uintptr_t>(value)};
  } else {
    return {static_cast<std::uint64_t>(value)};
  }
}

const char* version() {
  static std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  return MPI_Get_library_version(text.data(), &length) == MPI_SUCCESS ? text.data() : "unknown";
}

const char* error_text(int code) {
  static std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  return MPI_Error_string(code, text.data(), &length) == MPI_SUCCESS ? text.data() : "unknown";
}

int init(bool* any_thread) {
  int provided = MPI_THREAD_SINGLE;
  const int error = MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
  *any_thread = provided >= MPI_THREAD_SERIALIZED;
  return error;
}

int join_world(int* rank, int* size) {
  if (const int error = MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN)) return error;
  if (const int error = MPI_Comm_rank(MPI_COMM_WORLD, rank)) return error;
  return MPI_Comm_size(MPI_COMM_WORLD, size);
}

int send(const char* text, int length, int to, MpiHandle* request) {
  MPI_Request begun = MPI_REQUEST_NULL;
  const int error = MPI_Isend(text, length, MPI_CHAR, to, 0, MPI_COMM_WORLD, &begun);
  *request = handle_of(begun);
  return error;
}

int probe(MpiArrival* arrival) {
  int found = 0;
  MPI_Message message = MPI_MESSAGE_NULL;
  MPI_Status status;
  const int error = MPI_Improbe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &found, &message, &status);
  if (error != MPI_SUCCESS || found == 0) return error;
  *arrival = {.found = true, .source = status.MPI_SOURCE, .message = handle_of(message)};
  return MPI_Get_count(&status, MPI_CHAR, &arrival->length);
}

int receive(MpiArrival* arrival, char* text, MpiHandle* request) {
  auto message = native<MPI_Message>(arrival->message);
  MPI_Request begun = MPI_REQUEST_NULL;
  const int error = MPI_Imrecv(text, arrival->length, MPI_CHAR, &message, &begun);
  *request = handle_of(begun);
  return error;
}

int test(MpiHandle* request, int* ended) {
  auto asked = native<MPI_Request>(*request);
  const int error = MPI_Test(&asked, ended, MPI_STATUS_IGNORE);
  *request = handle_of(asked);
  return error;
}

int init_tools() {
  int threads = 0;
  return MPI_T_init_thread(MPI_THREAD_SINGLE, &threads);
}

int read_control_variable(const char* name, char* text) {
  int index = 0;
  int count = 0;
  MPI_T_cvar_handle handle = MPI_T_CVAR_HANDLE_NULL;
  if (const int error = MPI_T_cvar_get_index(name, &index)) return error;
  if (const int error = MPI_T_cvar_handle_alloc(index, nullptr, &handle, &count)) return error;
  return MPI_T_cvar_read(handle, text);
}

}  // namespace

extern "C" const MpiCalls pairqual_mpi_calls{.version = version,
                                             .error_text = error_text,
                                             .init = init,
                                             .join_world = join_world,
                                             .finalize = MPI_Finalize,
                                             .send = send,
                                             .probe = probe,
                                             .receive = receive,
                                             .test = test,
                                             .init_tools = init_tools,
                                             .read_control_variable = read_control_variable};

}  // namespace pairqual

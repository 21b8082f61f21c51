#include "runtime/cuda/flights.h"

#include "base/lock.h"
#include "runtime/cuda/cuda.h"
#include "runtime/cuda/vendor.h"
#include "runtime/system.h"

#include <stdlib.h>

typedef struct Flight {
  struct Flight *next;
  uint64_t stream; // its id: a handle may name another stream later, or one for each thread
  void *event;
} Flight;

static bool has_landed(const Flight *flight) { return !vendor_cuda()->query_event(flight->event); }

// The stream's own flight, else one that has landed, else a new one.
static sw_status find_flight(Flights *flights, uint64_t stream, Flight **found, Error *error) {
  for (*found = flights->list; *found; *found = (*found)->next)
    if ((*found)->stream == stream) return SW_OK;
  for (*found = flights->list; *found; *found = (*found)->next)
    if (has_landed(*found)) return SW_OK;
  Flight *made = malloc(sizeof *made);
  if (!made) return fail_allocation(error, sizeof *made);
  *made = (Flight){.next = flights->list};
  const int status = vendor_cuda()->create_event(&made->event);
  if (status)
    free(made);
  else
    *found = flights->list = made;
  return cuda_check(status, "make an event", error);
}

static sw_status record_event(Flights *flights, void *stream, Error *error) {
  uint64_t id = 0;
  Flight *flight = NULL;
  TRY(cuda_check(vendor_cuda()->stream_id(stream, &id), "identify the stream", error));
  TRY(find_flight(flights, id, &flight, error));
  flight->stream = id;
  return cuda_check(vendor_cuda()->record_event(flight->event, stream), "record an event", error);
}

static sw_status record(Flights *flights, int gpu, void *stream, Error *error) {
  bool capturing = false;
  TRY(cuda_check(vendor_cuda()->is_capturing(stream, &capturing), "ask about the stream", error));
  if (capturing) flights->endless = true;
  if (flights->endless) return SW_OK;
  // To query an event would break another stream's capture, but for a relaxed scope.
  CudaScope scope;
  TRY(cuda_enter(gpu, true, &scope, error));
  lock_take(&flights->lock);
  const sw_status status = record_event(flights, stream, error);
  lock_release(&flights->lock);
  return cuda_leave(&scope, status, error);
}

sw_status flights_record(Flights *flights, int gpu, void *stream, sw_status status, Error *error) {
  Error second; // the first failure is the one to report
  const sw_status recorded = record(flights, gpu, stream, status == SW_OK ? error : &second);
  if (recorded != SW_OK) flights->endless = true;
  return status == SW_OK ? recorded : status;
}

bool flights_landed(Flights *flights, int gpu) {
  CudaScope scope;
  Error ignored;
  if (flights->endless || cuda_enter(gpu, true, &scope, &ignored) != SW_OK) return false;
  lock_take(&flights->lock);
  const Flight *flight = flights->list;
  while (flight && has_landed(flight)) flight = flight->next;
  lock_release(&flights->lock);
  (void)cuda_leave(&scope, SW_OK, &ignored);
  return !flight;
}

void flights_free(Flights *flights) {
  while (flights->list) {
    Flight *flight = flights->list;
    flights->list = flight->next;
    (void)vendor_cuda()->destroy_event(flight->event);
    free(flight);
  }
  pthread_mutex_destroy(&flights->lock);
}

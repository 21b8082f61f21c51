#include "cli/report/progress.h"

#include "cli/report/terminal.h"

#include <stdarg.h>
#include <time.h>

enum { TICK_NANOSECONDS = 250000000, QUIET_TICKS = 2 };

double seconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static void *display(void *context) {
  Progress *progress = context;
  const double start = seconds_now();
  bool shown = false;
  pthread_mutex_lock(&progress->lock);
  for (int tick = 0; !progress->stopping; tick++) {
    if (tick >= QUIET_TICKS) {
      fprintf(stderr, "\r\033[K[%.0f s] ", seconds_now() - start);
      print_plain(stderr, progress->stage);
      const int percent = progress->percent;
      if (percent >= 0) fprintf(stderr, " %d%%", percent);
      shown = true;
    }
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_nsec += TICK_NANOSECONDS;
    until.tv_sec += until.tv_nsec / 1000000000;
    until.tv_nsec %= 1000000000;
    pthread_cond_timedwait(&progress->wake, &progress->lock, &until);
  }
  pthread_mutex_unlock(&progress->lock);
  if (shown) fputs("\r\033[K", stderr);
  return NULL;
}

void progress_stage(Progress *progress, const char *format, ...) {
  if (!progress->running) {
    if (!is_terminal(stderr)) return;
    *progress = (Progress){.lock = PTHREAD_MUTEX_INITIALIZER, .wake = PTHREAD_COND_INITIALIZER};
    progress->running = pthread_create(&progress->thread, NULL, display, progress) == 0;
  }
  va_list arguments;
  va_start(arguments, format);
  pthread_mutex_lock(&progress->lock);
  vsnprintf(progress->stage, sizeof progress->stage, format, arguments);
  progress->percent = -1;
  pthread_mutex_unlock(&progress->lock);
  va_end(arguments);
}

void progress_stop(Progress *progress) {
  if (!progress->running) return;
  pthread_mutex_lock(&progress->lock);
  progress->stopping = true;
  pthread_cond_signal(&progress->wake);
  pthread_mutex_unlock(&progress->lock);
  pthread_join(progress->thread, NULL);
  progress->running = false;
}

// The switch is written by hand because swapcontext makes a system call each time.
#include "runtime/host/fibers.h"

#include "base/lock.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#ifndef __has_feature
#define __has_feature(feature) 0
#endif

#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
#include <sanitizer/common_interface_defs.h>
#else
#define __sanitizer_start_switch_fiber(saved, bottom, size) ((void)(saved))
#define __sanitizer_finish_switch_fiber(saved, bottom, size) ((void)(saved))
#endif

// ThreadSanitizer keeps a call stack for each host thread, which a switch would unbalance.
#if __has_feature(thread_sanitizer)
#define SWITCHES __attribute__((disable_sanitizer_instrumentation))
#else
#define SWITCHES __attribute__((no_sanitize("thread")))
#endif

// Pushes the registers that a call preserves, stores the stack pointer in `*from`, and pops those
// of the stack `to`. `argument` stays where a function that starts there finds its first one.
void fiber_switch(void *argument, void **from, void *to) __attribute__((visibility("hidden")));

#define SWITCH_FUNCTION(body)                                                                      \
  __asm__(".pushsection .text\n.p2align 4\n.globl fiber_switch\n.hidden fiber_switch\n"            \
          ".type fiber_switch, %function\nfiber_switch:\n" body                                    \
          ".size fiber_switch, . - fiber_switch\n.popsection\n")

// A new stack starts with FRAME_WORDS zeroes, but for the address to return to.
#if defined(__x86_64__)
enum { FRAME_WORDS = 8, RETURN_WORD = 6 };
SWITCH_FUNCTION("push %rbp\n push %rbx\n push %r12\n push %r13\n push %r14\n push %r15\n"
                "mov %rsp, (%rsi)\n mov %rdx, %rsp\n"
                "pop %r15\n pop %r14\n pop %r13\n pop %r12\n pop %rbx\n pop %rbp\n"
                "ret\n");
#elif defined(__aarch64__)
enum { FRAME_WORDS = 20, RETURN_WORD = 11 };
SWITCH_FUNCTION("sub sp, sp, #160\n"
                "stp x19, x20, [sp]\n stp x21, x22, [sp, #16]\n stp x23, x24, [sp, #32]\n"
                "stp x25, x26, [sp, #48]\n stp x27, x28, [sp, #64]\n stp x29, x30, [sp, #80]\n"
                "stp d8, d9, [sp, #96]\n stp d10, d11, [sp, #112]\n"
                "stp d12, d13, [sp, #128]\n stp d14, d15, [sp, #144]\n"
                "mov x9, sp\n str x9, [x1]\n mov sp, x2\n"
                "ldp x19, x20, [sp]\n ldp x21, x22, [sp, #16]\n ldp x23, x24, [sp, #32]\n"
                "ldp x25, x26, [sp, #48]\n ldp x27, x28, [sp, #64]\n ldp x29, x30, [sp, #80]\n"
                "ldp d8, d9, [sp, #96]\n ldp d10, d11, [sp, #112]\n"
                "ldp d12, d13, [sp, #128]\n ldp d14, d15, [sp, #144]\n"
                "add sp, sp, #160\n"
                "ret\n");
#else
#error "the cpu device needs a fiber switch for this processor"
#endif

typedef struct {
  char *stack;
  void *suspended; // its stack pointer
  bool finished;
  // Exchanges use these in turn, so that a thread that runs ahead leaves the last value readable.
  unsigned offered[2];
} Fiber;

struct Team {
  Team *next_idle;
  unsigned size;

  const HostGrid *grid;
  unsigned block, running, round;
  void *scheduler;        // its stack pointer
  const void *host_stack; // for AddressSanitizer
  size_t host_stack_bytes;
  Fiber fibers[MAX_TEAM_BLOCKS * MAX_BLOCK_THREADS];
};

static Team *idle_teams;
static pthread_mutex_t idle_lock = PTHREAD_MUTEX_INITIALIZER;

SWITCHES static void suspend(Team *team) {
  void *saved = NULL;
  __sanitizer_start_switch_fiber(&saved, team->host_stack, team->host_stack_bytes);
  fiber_switch(team, &team->fibers[team->running].suspended, team->scheduler);
  __sanitizer_finish_switch_fiber(saved, &team->host_stack, &team->host_stack_bytes);
}

SWITCHES static void resume(Team *team, unsigned thread) {
  void *saved = NULL;
  team->running = thread;
  __sanitizer_start_switch_fiber(&saved, team->fibers[thread].stack, FIBER_STACK_BYTES);
  fiber_switch(team, &team->scheduler, team->fibers[thread].suspended);
  __sanitizer_finish_switch_fiber(saved, NULL, NULL);
}

SWITCHES static unsigned exchange(void *context, unsigned value, int lane_mask) {
  Team *team = context;
  const unsigned thread = team->running, side = team->round % 2;
  team->fibers[thread].offered[side] = value;
  suspend(team);
  return team->fibers[thread ^ ((unsigned)lane_mask % 32)].offered[side];
}

// A fiber never ends: between blocks it waits here for the next.
SWITCHES static void fiber_main(Team *team) {
  __sanitizer_finish_switch_fiber(NULL, &team->host_stack, &team->host_stack_bytes);
  for (;;) {
    const HostGrid *grid = team->grid;
    grid->entry(grid->parameters, team->block + team->running / grid->threads,
                team->running % grid->threads, exchange, team);
    team->fibers[team->running].finished = true;
    suspend(team);
  }
}

static bool add_fiber(Team *team) {
  char *stack = mmap(NULL, FIBER_STACK_BYTES, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (stack == MAP_FAILED) return false;
  if (mprotect(stack, (size_t)sysconf(_SC_PAGESIZE), PROT_NONE)) {
    munmap(stack, FIBER_STACK_BYTES);
    return false;
  }
  // The tops are staggered, or they would all compete for the same cache sets.
  void *top = stack + FIBER_STACK_BYTES - team->size % 128 * 320;
  uintptr_t *frame = (uintptr_t *)top - FRAME_WORDS;
  frame[RETURN_WORD] = (uintptr_t)fiber_main;
  team->fibers[team->size++] = (Fiber){.stack = stack, .suspended = frame};
  return true;
}

Team *team_acquire(unsigned threads) {
  lock_take(&idle_lock);
  Team *team = idle_teams;
  if (team) idle_teams = team->next_idle;
  lock_release(&idle_lock);
  if (!team) team = calloc(1, sizeof *team);
  while (team && team->size < threads) {
    if (add_fiber(team)) continue;
    team_release(team);
    return NULL;
  }
  return team;
}

void team_release(Team *team) {
  lock_take(&idle_lock);
  team->next_idle = idle_teams;
  idle_teams = team;
  lock_release(&idle_lock);
}

SWITCHES void team_run_cluster(Team *team, const HostGrid *grid, unsigned block) {
  const unsigned threads = grid->cluster * grid->threads;
  team->grid = grid;
  team->block = block;
  for (unsigned thread = 0; thread < threads; thread++) team->fibers[thread].finished = false;
  for (unsigned left = threads; left; team->round++) {
    for (unsigned turn = 0; turn < threads; turn++) {
      const unsigned thread = grid->reversed ? threads - 1 - turn : turn;
      if (team->fibers[thread].finished) continue;
      resume(team, thread);
      left -= team->fibers[thread].finished;
    }
  }
}

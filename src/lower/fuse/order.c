// Orders groups so that each reads the versions it names, and joins those that move the same data.
#include "base/equation.h"
#include "base/integer.h"
#include "lower/fuse/trace.h"

#include <limits.h>

enum {
  NEIGHBOUR_BYTES = 32, // loads this close share sectors
  RECENT_GROUPS = 8     // for each buffer, how many of its latest users are tried as partners
};

// The groups that bound a version's life.
typedef struct {
  const Group *last_writer, *last_reader, *first_overwriter;
} Life;

typedef struct {
  Fuser *fuser;
  Groups *ordered;
  Life *lives;   // for each version
  Groups *users; // for each base
} Order;

// ---- Hazards inside one body ----

static bool may_meet(const Body *body, Form a, Form b) {
  Unknown unknowns[EQUATION_MAX_UNKNOWNS];
  if (a.count + b.count > EQUATION_MAX_UNKNOWNS) return true;
  for (int at = 0; at < a.count + b.count; at++) {
    const Term term = at < a.count ? a.terms[at] : b.terms[at - a.count];
    unknowns[at] = (Unknown){at < a.count ? term.coefficient : -term.coefficient, 0,
                             atom_top(&body->atoms, term.atom)};
  }
  return equation_solve(unknowns, a.count + b.count, b.constant - a.constant, NULL) !=
         SOLUTION_NONE;
}

bool body_is_safe_in_place(const Body *body) {
  EACH (store, body->stores) {
    // A point may read the element that it writes, if no other point shares that element.
    const bool owns = !store_scatters(store) &&
                      form_digits(&body->atoms, store->element) == bit(body->digit_count) - 1;
    EACH (value, body->values)
      if (value->kind == VALUE_LOAD && value->buffer == store->buffer &&
          !(owns && form_equal(value->element, store->element)) &&
          may_meet(body, value->element, store->element))
        return false;
  }
  return true;
}

// ---- Where a group may go ----

// It must run after position `after`, not before `from`, and not after `until`. It can take the
// positions `from` and `until` only by joining the groups that are there.
typedef struct {
  int after, from, until;
} Slack;

static void bound_by_read(const Order *order, int version, Slack *slack) {
  const Life *life = &order->lives[version];
  if (life->last_writer) slack->after = (int)maximum(slack->after, life->last_writer->position);
  if (life->first_overwriter)
    slack->until = (int)minimum(slack->until, life->first_overwriter->position);
}

// The version in memory that a node's store replaces, or -1.
static int replaced_version(const Order *order, int version) {
  do {
    if (!node_is_write(&order->fuser->graph->nodes.items[version])) return -1;
    version = order->fuser->states[version].versions[0];
  } while (!order->fuser->states[version].needed);
  return version;
}

static const Store *store_of(const Body *body, int version) {
  EACH (store, body->stores)
    if (store->node == version) return store;
  return NULL;
}

// Whether a write can be made in the same body as the version that it replaces: nothing reads that
// one, and each is written whole and apart from all others.
static bool follows_in_body(const Order *order, const Body *body, const Store *write,
                            int replaced) {
  const NodeState *states = order->fuser->states;
  const Store *earlier = store_of(body, replaced);
  bool follows = earlier && earlier < write && !states[replaced].loaded &&
                 states[replaced].groups.count == 1 && states[write->node].groups.count == 1;
  for (const Store *other = body->stores.items; follows && other < write; other++)
    follows = other->buffer != write->buffer || !may_meet(body, other->element, write->element);
  return follows;
}

static Slack slack_of(const Order *order, const Body *body) {
  Slack slack = {-1, -1, INT_MAX};
  EACH (value, body->values)
    if (value->kind == VALUE_LOAD) bound_by_read(order, value->node, &slack);
  EACH (store, body->stores) {
    const int replaced = replaced_version(order, store->node);
    if (replaced < 0) continue;
    const Life *life = &order->lives[replaced];
    if (life->last_writer && !follows_in_body(order, body, store, replaced))
      slack.after = (int)maximum(slack.after, life->last_writer->position);
    if (life->last_reader) slack.from = (int)maximum(slack.from, life->last_reader->position);
  }
  return slack;
}

static void keep_later(const Group **kept, const Group *group) {
  if (!*kept || (*kept)->position < group->position) *kept = group;
}

static void note_user(Order *order, int version, Group *group) {
  Groups *users = &order->users[order->fuser->graph->nodes.items[version].base];
  if (!users->count || users->items[users->count - 1] != group)
    PUSH(order->fuser->arena, *users, group);
}

static void record(Order *order, Group *group) {
  if (!group->body) {
    const int *versions = order->fuser->states[group->product].versions;
    keep_later(&order->lives[versions[0]].last_reader, group);
    keep_later(&order->lives[versions[1]].last_reader, group);
    order->lives[group->product].last_writer = group;
    return;
  }
  EACH (value, group->body->values) {
    if (value->kind != VALUE_LOAD) continue;
    keep_later(&order->lives[value->node].last_reader, group);
    note_user(order, value->node, group);
  }
  EACH (store, group->body->stores) {
    keep_later(&order->lives[store->node].last_writer, group);
    note_user(order, store->node, group);
    const int replaced = replaced_version(order, store->node);
    if (replaced < 0) continue;
    const Group **first = &order->lives[replaced].first_overwriter;
    if (!*first || (*first)->position > group->position) *first = group;
  }
}

// ---- Joining ----

// Whether the form steps with every digit, and so says how the domain lies over its buffer.
static bool spans_domain(const Body *body, Form form) {
  return form.count == body->digit_count && form_is_linear(&body->atoms, form);
}

// An access of `body` that runs along `load`, in the same sectors.
static const Form *find_companion(const Order *order, const Body *body, const Value *load) {
  const Buffer *buffer = &order->fuser->buffers.items[load->buffer];
  const int64_t reach = NEIGHBOUR_BYTES / dtype_size(buffer->dtype);
  // A temporary exists because it could not be fused, but an output or a write can be.
  const bool fusible = buffer->kind == BUFFER_OUTPUT || load->node != buffer->node;
  EACH (store, body->stores)
    if (store->node == load->node && store->buffer == load->buffer && fusible &&
        spans_domain(body, store->element) && store->element.constant == load->element.constant)
      return &store->element;
  EACH (value, body->values)
    if (value->kind == VALUE_LOAD && value->node == load->node && value->buffer == load->buffer &&
        spans_domain(body, value->element) &&
        magnitude(value->element.constant - load->element.constant) < reach)
      return &value->element;
  return NULL;
}

static bool can_join(const Group *group) {
  return group->body && !group->domain.finishes && !store_scatters(group->body->stores.items);
}

static bool is_first_pass(const Domain *domain) {
  bool only_partial = true;
  for (int at = 0; at < domain->member_count; at++) only_partial &= domain->members[at].partial;
  return only_partial;
}

// First passes always gain by sharing their loads. Beside other work they narrow the choice of
// schedule, and rows that are reduced whole must fit a block's registers.
static bool is_worth_joining(Fuser *fuser, const Domain *joint) {
  enum { LONGEST_ROW = 1 << 13 };
  if (!domain_partial(joint) || is_first_pass(joint)) return true;
  return domain_points(joint, domain_whole(joint)) <= LONGEST_ROW &&
         departs(fuser->departing, DEPART_JOIN, true);
}

// Fusing a member into the others may load versions that nothing else made needed.
static bool loads_exist(const Fuser *fuser, const Body *body) {
  EACH (value, body->values)
    if (value->kind == VALUE_LOAD && !fuser->states[value->node].loaded) return false;
  return true;
}

// The host's access `companion` and the guest's `access` are to step together.
static bool try_join(Order *order, Group *host, const Form *companion, const Group *guest,
                     Form access) {
  Fuser *fuser = order->fuser;
  Domain joint;
  if (!companion ||
      !domain_join(fuser->arena, &host->domain, *companion, &guest->domain, access, &joint) ||
      !is_worth_joining(fuser, &joint))
    return false;
  const Traced traced = trace(fuser, &joint, false);
  if (traced.outcome != TRACE_DONE || !loads_exist(fuser, traced.body)) return false;
  const Slack slack = slack_of(order, traced.body);
  const int position = host->position;
  if (position <= slack.after || position < slack.from || position > slack.until ||
      !body_is_safe_in_place(traced.body))
    return false;
  host->domain = joint;
  host->body = traced.body;
  record(order, host);
  return true;
}

// A write of one column joins the write of another, since they fill the same sectors.
static bool join_columns(Order *order, const Group *guest) {
  const Store *write = guest->body->stores.items;
  const int replaced = replaced_version(order, write->node);
  if (replaced < 0 || !order->lives[replaced].last_writer) return false;
  Group *host = order->ordered->items[order->lives[replaced].last_writer->position];
  const Store *earlier = can_join(host) ? store_of(host->body, replaced) : NULL;
  const int bytes = dtype_size(order->fuser->buffers.items[write->buffer].dtype);
  return earlier && spans_domain(host->body, earlier->element) &&
         spans_domain(guest->body, write->element) &&
         magnitude(earlier->element.constant - write->element.constant) * bytes <
             4 * NEIGHBOUR_BYTES &&
         try_join(order, host, &earlier->element, guest, write->element);
}

static bool join_any(Order *order, const Group *guest) {
  if (!can_join(guest) || order->fuser->options->effort == EFFORT_UNFUSED) return false;
  if (join_columns(order, guest)) return true;
  int attempts = 0;
  EACH (load, guest->body->values) {
    if (load->kind != VALUE_LOAD || !spans_domain(guest->body, load->element)) continue;
    const Groups users = order->users[order->fuser->graph->nodes.items[load->node].base];
    for (int at = users.count - 1; at >= 0 && at >= users.count - RECENT_GROUPS; at--) {
      Group *host = users.items[at];
      if (can_join(host) &&
          try_join(order, host, find_companion(order, host->body, load), guest, load->element))
        return true;
      if (++attempts == 4 * RECENT_GROUPS) return false;
    }
  }
  return false;
}

// Second passes are small, and those that come together share a launch. So they stay last for as
// long as no other group has to follow one of them, and a new one goes back to the latest.
static int last_place(const Groups *ordered, const Group *group, Slack slack) {
  if (!group->body) return ordered->count;
  int place = ordered->count;
  while (place && ordered->items[place - 1]->domain.finishes != group->domain.finishes) place--;
  return place > slack.after && place > slack.from ? place : ordered->count;
}

// Last, or else just before the write that would take away what it reads.
static bool insert(Order *order, Group *group) {
  Groups *ordered = order->ordered;
  const Slack slack = group->body ? slack_of(order, group->body) : (Slack){-1, -1, INT_MAX};
  const int position = (int)minimum(slack.until, last_place(ordered, group, slack));
  if (position <= slack.after || position <= slack.from) return false;
  for (int at = PUSH(order->fuser->arena, *ordered, group); at > position; at--)
    (ordered->items[at] = ordered->items[at - 1])->position = at;
  (ordered->items[position] = group)->position = position;
  record(order, group);
  return true;
}

// Outputs that are reductions and nothing more, such as a norm's statistics, are placed last. By
// then the group that normalises is there to be joined, however many norms it has.
static bool can_wait(const Order *order, const Group *group) {
  const Body *body = group->body;
  if (!body || !body->whole || group->domain.finishes) return false;
  const Store *store = body->stores.items;
  const NodeState *states = order->fuser->states;
  bool waits = !spans_domain(body, store->element) && !states[store->node].loaded &&
               !states[store->node].replaced &&
               order->fuser->graph->nodes.items[store->node].kind != NODE_WRITE;
  EACH (value, body->values) waits &= value->kind != VALUE_LOAD || !states[value->node].replaced;
  return waits;
}

bool order_groups(Fuser *fuser, Groups *ordered) {
  const int count = fuser->graph->nodes.count;
  Order order = {fuser, ordered, NEW(fuser->arena, Life, count), NEW(fuser->arena, Groups, count)};
  Groups queue = {0};
  for (int waiting = 0; waiting < 2; waiting++)
    for (int node = 0; node < count; node++)
      EACH (group, fuser->states[node].groups)
        if (can_wait(&order, *group) == waiting) PUSH(fuser->arena, queue, *group);
  EACH (group, queue)
    if (!join_any(&order, *group) && !insert(&order, *group)) return false;
  return true;
}

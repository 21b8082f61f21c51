// A domain is a box of digits, with the part of one or more nodes that each point of it writes.
#ifndef LOWER_FUSE_DOMAIN_H
#define LOWER_FUSE_DOMAIN_H

#include "ir/graph/graph.h"
#include "kernel/body.h"
#include "lower/form.h"

enum { MAX_MEMBERS = 16 };

// The coordinate on an axis is `start` plus `weight * digit` for each digit on that axis.
typedef struct {
  int node;
  bool partial; // the first pass of a long reduction
  int64_t start[MAX_RANK];
  int axis[MAX_DIGITS];
  int64_t weight[MAX_DIGITS];      // 0 for a digit that is only reduced over
  int64_t term_weight[MAX_DIGITS]; // of a partial member: numbers its terms
} Member;

typedef struct {
  int digit_count;
  int64_t sizes[MAX_DIGITS];
  int64_t term_weight[MAX_DIGITS]; // numbers the terms of whole reductions; 0 for any other digit
  bool finishes; // those terms are the partial results of one reduction, `finished`
  int finished;
  bool scans; // they are those of scans, and one digit
  int member_count;
  Member *members;
} Domain;

// All of a node, with a digit for each axis longer than 1.
Domain domain_of(Arena *arena, const Graph *graph, int node);
// The same, for the first pass of a reduction. One more digit counts its terms.
Domain domain_of_partials(Arena *arena, const Graph *graph, int node, int64_t terms);
Domain domain_copy(Arena *arena, const Domain *domain);

// A body with the domain's digits, and no values yet.
Body *domain_empty_body(Arena *arena, const Domain *domain);

// As in Body.
Mask domain_whole(const Domain *domain);
Mask domain_partial(const Domain *domain);
int64_t domain_points(const Domain *domain, Mask digits);
const Form *domain_coordinates(Arena *arena, const Domain *domain, const Member *member, int rank);

// `digit` keeps the fast `size` of its values; a new last digit counts the rest.
void domain_split(Domain *domain, int digit, int64_t size);
// The points at which `digit` is in [from, to).
Domain domain_slice(Arena *arena, const Domain *domain, int digit, int64_t from, int64_t to);
// For a domain of one member: the same without `digit`, and with a member for each of its values.
Domain domain_columns(Arena *arena, const Domain *domain, int digit);
// Makes `digits` count the terms of a reduction or, if there are none, adds one that does.
void domain_reduce(Domain *domain, Mask digits, int64_t terms);

// One domain for the members of both, in which two linear forms, one of each, step together.
// Returns false if their digits cannot be refined to agree.
bool domain_join(Arena *arena, const Domain *a, Form a_form, const Domain *b, Form b_form,
                 Domain *joint);

#endif

// What the rest of src/api may know of a graph handle.
#ifndef API_GRAPH_H
#define API_GRAPH_H

#include "ir/read/description.h"

const Description *graph_description(const sw_graph *graph);

#endif

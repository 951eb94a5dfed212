/* An environment for --env-plugin: walk along a windy corridor to its right end. Each step costs 1.
 *
 *   cc -O2 -shared -fPIC -I engine/policies jobs/environments/corridor.c -o corridor.so
 *   infogeo policy train --env-plugin corridor.so --env-argument 12 -o walker.h5
 */

#include <stdlib.h>

#include "infogeo_environment.h"

typedef struct {
  double length;
  double place;
  unsigned random;
} Corridor;

static const char* open_corridor(const char* argument, infogeo_spaces* spaces, void** state) {
  const double length = *argument != '\0' ? atof(argument) : 10;
  if (!(length >= 1)) return "the argument is the corridor's length, from 1";
  Corridor* corridor = calloc(1, sizeof(Corridor));
  if (corridor == NULL) return "out of memory";
  corridor->length = length;
  *state = corridor;
  *spaces = (infogeo_spaces){.observations = 1, .actions = 2, .horizon = 200};
  return NULL;
}

static const char* reset(void* state, uint32_t seed, double* observation) {
  Corridor* corridor = state;
  corridor->random = seed;
  *observation = corridor->place = 0;
  return NULL;
}

static const char* step(void* state, const double* action, double* observation, infogeo_outcome* outcome) {
  Corridor* corridor = state;
  const double wind = rand_r(&corridor->random) / (double)RAND_MAX - 0.5;
  corridor->place += (*action == 1 ? 1 : -1) + wind;
  if (corridor->place < 0) corridor->place = 0;
  *observation = corridor->place;
  outcome->reward = -1;
  outcome->terminated = corridor->place >= corridor->length;
  return NULL;
}

const infogeo_environment* infogeo_get_environment(void) {
  static const infogeo_environment environment = {
      INFOGEO_ENVIRONMENT_VERSION, 1, open_corridor, reset, step, free};
  return &environment;
}

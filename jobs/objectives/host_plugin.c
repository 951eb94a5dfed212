/* Rosenbrock's function as a plug-in on the host. The argument is the valley's steepness. From the top folder:
 *
 *   cc -O2 -shared -fPIC -I engine/evolution/objectives jobs/objectives/host_plugin.c -o host_plugin.so
 *   infogeo nes minimize --plugin host_plugin.so --plugin-argument 100 --dim 10
 */

#include <stdlib.h>

#include "infogeo_plugin.h"

static const char* open_valley(const infogeo_setup* setup, void** state) {
  char* end = NULL;
  const double given = strtod(setup->argument, &end);
  if (*end != '\0') return "its argument must be a number";
  double* steepness = malloc(sizeof *steepness);
  if (steepness == NULL) return "out of memory";
  *steepness = end == setup->argument ? 100 : given;
  *state = steepness;
  return NULL;
}

static const char* evaluate_valley(void* state, const infogeo_batch* batch) {
  const double steepness = *(const double*)state;
  for (int64_t point = 0; point < batch->count; ++point) {
    if (batch->should_stop(batch)) return NULL; /* only slow objectives need to ask */
    const double* x = batch->points + point * batch->dimension;
    double sum = 0;
    for (int64_t i = 0; i + 1 < batch->dimension; ++i) {
      const double off_the_floor = x[i + 1] - x[i] * x[i];
      sum += steepness * off_the_floor * off_the_floor + (1 - x[i]) * (1 - x[i]);
    }
    batch->values[point] = sum;
  }
  return NULL;
}

const infogeo_plugin* infogeo_get_plugin(void) {
  static const infogeo_plugin plugin = {
      .version = INFOGEO_PLUGIN_VERSION, .open = open_valley, .evaluate_host = evaluate_valley, .close = free};
  return &plugin;
}

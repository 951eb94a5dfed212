/* All that an objective for `infogeo nes minimize --plugin` needs. Plain C: copy it, and link nothing. */

#ifndef INFOGEO_PLUGIN_H
#define INFOGEO_PLUGIN_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define INFOGEO_PLUGIN_VERSION 1

/* Valid during `open` alone. */
typedef struct infogeo_setup {
  int64_t dimension;
  const char* const* names; /* one for each parameter, or NULL if they have none */
  const char* argument;     /* --plugin-argument, or "" */
  int32_t rank;
  int32_t ranks;
  int32_t threads; /* this rank's share of the CPUs */
} infogeo_setup;

/* This rank's share of a generation. A point's value must not depend on the other points. */
typedef struct infogeo_batch {
  int64_t count; /* at least 1 */
  int64_t dimension;
  int64_t first;        /* the first point's number in the whole run, from 0 */
  const double* points; /* count rows of dimension numbers, all finite and within the bounds */
  double* values;       /* count to fill in; one that is not finite marks a failed point */
  void* stream;         /* for evaluate_device: the cudaStream_t on which to queue the work */
  /* Slow work may ask, on the calling thread. After an answer other than 0 it returns NULL at once, and the
   * values are dropped. */
  int (*should_stop)(const struct infogeo_batch* batch);
  void* caller; /* not for the plug-in */
} infogeo_batch;

/* Functions return NULL, or a message that ends the job and stays valid until the next call. They are called
 * from one thread, and must not throw. Any may be NULL, but not both evaluators. */
typedef struct infogeo_plugin {
  int32_t version; /* INFOGEO_PLUGIN_VERSION */
  const char* (*open)(const infogeo_setup* setup, void** state);
  /* Points and values are in the host's memory. */
  const char* (*evaluate_host)(void* state, const infogeo_batch* batch);
  /* They are in the current GPU's memory. Preferred on a GPU. It need not wait for the stream. */
  const char* (*evaluate_device)(void* state, const infogeo_batch* batch);
  void (*close)(void* state);
} infogeo_plugin;

/* The one function that a plug-in exports. */
__attribute__((visibility("default"))) const infogeo_plugin* infogeo_get_plugin(void);

#ifdef __cplusplus
}
#endif

#endif

/* All that an environment for `--env-plugin` needs. Plain C: copy it, and link nothing. */

#ifndef INFOGEO_ENVIRONMENT_H
#define INFOGEO_ENVIRONMENT_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define INFOGEO_ENVIRONMENT_VERSION 1

/* All zeros until `open` fills it in. */
typedef struct infogeo_spaces {
  int64_t observations; /* the numbers in an observation */
  int64_t actions;      /* how many discrete actions there are; or, with bounds, the numbers in an action */
  const double* lower;  /* the bounds of continuous actions, which may be infinite; NULL for discrete ones */
  const double* upper;
  int64_t horizon; /* the most steps in an episode, or 0 */
} infogeo_spaces;

/* All zeros until `step` fills it in. */
typedef struct infogeo_outcome {
  double reward;
  int32_t terminated; /* the task has ended */
  int32_t truncated;  /* the episode ends here, though the task would go on */
} infogeo_outcome;

/* Functions return NULL, or a message that ends the job and stays valid until the state's next call. They
 * must not throw. */
typedef struct infogeo_environment {
  int32_t version; /* INFOGEO_ENVIRONMENT_VERSION */
  /* If not 0, each thread gets a state of its own, and they play at the same time. */
  int32_t is_parallel;
  /* `argument` is --env-argument, or "". */
  const char* (*open)(const char* argument, infogeo_spaces* spaces, void** state);
  /* All that is random in the episode should follow from the seed. */
  const char* (*reset)(void* state, uint32_t seed, double* observation);
  /* A discrete action is one number, from 0. */
  const char* (*step)(void* state, const double* action, double* observation, infogeo_outcome* outcome);
  void (*close)(void* state); /* may be NULL */
} infogeo_environment;

/* The one function that such a plug-in exports. */
__attribute__((visibility("default"))) const infogeo_environment* infogeo_get_environment(void);

#ifdef __cplusplus
}
#endif

#endif

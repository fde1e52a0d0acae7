/* The graphs that this build leaves to you. `tensors` points to each input and then each output, as floats. */
#ifndef CONCEALNET_GRAPHS_H
#define CONCEALNET_GRAPHS_H
#ifdef __cplusplus
extern "C" {
#endif

$declarations

#ifdef __cplusplus
}
#endif
#endif

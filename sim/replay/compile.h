/* The blocks of all traces, compiled for replay. Compute, and the blocking collectives of one
 * communicator inside a scale-up domain, are folded into stretches: once the members have met at
 * the first of them they stay in step, so all that follows is one delay. */
#ifndef WEFT_REPLAY_COMPILE_H
#define WEFT_REPLAY_COMPILE_H

#include "replay/config.h"
#include "replay/jitter.h"

/* One operation inside a stretch. */
typedef struct {
    const Op *op;
    SimTime length_ps;
} FusedOp;

/* An OP_COMPUTE is a stretch: lead_ps of compute; then, if `target` is a communicator, its members
 * meet and spend compute_ps + exposed_ps together. The other kinds are as in the trace. */
typedef struct {
    OpKind kind;
    uint32_t target; /* a communicator of the job index, an event, or a routine */
    uint32_t spec;
    uint32_t repeat;
    SimTime lead_ps;
    SimTime compute_ps;
    SimTime exposed_ps;
    double squares_ps2; /* the sum of the squares of the kernels in lead_ps, for jitter */
    Segments together;  /* the kernels in compute_ps */
    const Op *op;
    GArray *fused_ops; /* FusedOp; only where spans are observed */
} Instruction;

typedef struct {
    Instruction *instructions;
    uint32_t count;
    uint32_t depth;   /* of calls, itself included */
    double length_ps; /* a rough ideal time, to refuse what the clock cannot hold */
} Routine;

typedef struct {
    Routine *routines; /* a job's blocks, from first_routine[job] */
    uint32_t routine_count;
    uint32_t *first_routine; /* by job */
} CompiledTraces;

/* With `free_classes` the code is for free communication on those classes: a collective whose
 * members are all of one class then needs no rendezvous, and folds away. */
CompiledTraces *compile_traces(const Replay *replay, const JobIndex *job_index,
                               const Classes *free_classes, GError **error);
void compiled_traces_free(CompiledTraces *compiled);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CompiledTraces, compiled_traces_free)

#endif

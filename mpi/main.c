/* weft-mpi: the same commands, with their work shared among the ranks of an MPI job. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "frame.h"
#include "team.h"

/* There is one MPI job in a process. */
static struct team team;
static struct weft_sync_team sync_team;
static uint64_t opened_count; /* of traces, for the statistics */

static bool keep_working(void *context, uint64_t done_bytes, uint64_t total_bytes)
{
    return weft_cli_progress(context, done_bytes, total_bytes) && !weft_team_alarmed();
}

static enum weft_status deliver(struct job *job, struct weft_result *result,
                                struct weft_error **error)
{
    TRY(weft_cli_seal(job, result, error));
    TRY(weft_result_gather(result, &sync_team, error));
    if (team.rank == 0) {
        return weft_cli_deliver(job, result, error);
    }
    return job->command->assist && !weft_cli_has(job, "partial")
               ? job->command->assist(job, result, error)
               : WEFT_OK;
}

static enum weft_status perform(struct job *job, struct weft_error **error)
{
    if (job->command->run) {
        TRY(job->command->run(job, error));
        return weft_cli_pool_warnings(job, error);
    }
    struct weft_result *result = NULL;
    enum weft_status status = weft_cli_collect_in_team(job, &result, error);
    if (status == WEFT_OK) {
        status = deliver(job, result, error);
    }
    weft_result_destroy(result);
    return status;
}

static enum weft_status check_shareable(const struct job *job, struct weft_error **error)
{
    if (!job->command->collect && !(job->command->uses & USES_TEAM)) {
        return FAIL(error, WEFT_ERROR_USAGE, "%s is not shared among ranks; run it with weft",
                    job->command->name);
    }
    if (weft_cli_is_live(job) || weft_cli_has(job, "part")) {
        return FAIL(error, WEFT_ERROR_USAGE, "live inputs and --part are for weft, not weft-mpi");
    }
    return WEFT_OK;
}

static enum weft_status execute(struct job *job, struct weft_error **error)
{
    if (job->command->topic == TOPIC_ABOUT) {
        return team.rank == 0 ? weft_cli_execute(job, error) : WEFT_OK;
    }
    TRY(check_shareable(job, error));
    job->sync_team = job->traces_options.team = &sync_team;
    /* Even with --no-index, the shares of a host need one between them. */
    job->traces_options.flags &= ~(uint32_t)WEFT_TRACES_READ_ONCE;
    job->traces_options.progress = keep_working;
    /* mpirun starts a rank for each core. */
    if (!weft_cli_has(job, "jobs")) {
        job->traces_options.threads = 1;
    }
    TRY(team.rank == 0 ? weft_cli_open_output(job, error)
                       : weft_output_open("/dev/null", &job->output, error));
    TRY(weft_cli_open_inputs(job, error));
    TRY(perform(job, error));
    for (size_t i = 0; job->traces && i < weft_traces_trace_count(job->traces); i++) {
        opened_count += weft_trace_stream_count(weft_traces_trace(job->traces, i)) > 0;
    }
    TRY(weft_cli_close_traces(job, error));
    return weft_cli_commit_output(job, error);
}

static enum weft_status conclude(enum weft_status status, struct weft_error **error)
{
    return weft_team_agree(&team, status, error);
}

static void say_statistics(void)
{
    struct rusage usage = {0};
    (void)getrusage(RUSAGE_SELF, &usage);
    const uint64_t own[] = {(uint64_t)usage.ru_maxrss * 1024, opened_count};
    uint64_t greatest[COUNT_OF(own)] = {0};
    uint64_t sent_bytes = 0;
    MPI_Reduce(own, greatest, COUNT_OF(own), MPI_UINT64_T, MPI_MAX, 0, MPI_COMM_WORLD);
    MPI_Reduce(&team.sent_bytes, &sent_bytes, 1, MPI_UINT64_T, MPI_SUM, 0, MPI_COMM_WORLD);
    if (team.rank == 0 && getenv("WEFT_MPI_STATS")) {
        weft_cli_say("ranks=%d exchanged_bytes=%" PRIu64 " peak_rank_bytes=%" PRIu64
                     " most_opened_traces=%" PRIu64,
                     team.size, sent_bytes, greatest[0], greatest[1]);
    }
}

int main(int argc, char **argv)
{
    /* Any thread may report progress, and so look for an alarm, but never two at once. */
    int threading = MPI_THREAD_SINGLE;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &threading);
    if (threading < MPI_THREAD_SERIALIZED || !weft_team_open(&team)) {
        weft_cli_say("cannot start: MPI lacks support for threads, or memory ran out");
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }
    sync_team = (struct weft_sync_team){sizeof sync_team, (uint32_t)team.rank, (uint32_t)team.size,
                                        weft_team_exchange, &team};
    const struct program program = {execute, conclude, .silent = team.rank != 0};
    const int exit_status = weft_cli_main(&program, argc, argv);
    say_statistics();
    weft_team_close(&team);
    MPI_Finalize();
    /* mpirun reports the first status that is not 0, and kills whoever still runs. */
    return team.rank == 0 ? exit_status : EXIT_SUCCESS;
}

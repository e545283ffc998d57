#include "capture/live.h"

#include "base/alloc.h"
#include "base/thread.h"
#include "capture/engines.h"
#include "capture/signals.h"
#include "capture/targets/named.h"
#include "linux/borrow.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/wait.h>
#include <unistd.h>

struct live {
    struct session session;
    struct command command;
    const struct engine *engine;
    void *engine_state;
    struct error refusal; /* why the engine of first choice is not available; empty if it is */

    bool engine_succeeded;
    struct error engine_error;
    atomic_bool engine_done;
    atomic_bool finisher_done;
};

static bool check_system(const struct live_config *config, unsigned abilities, struct error *error)
{
    int refusal = config->query == QUERY_GETFD ? pidfd_getfd_check() : 0;
    bool needs_a_mount = config->query == QUERY_DIAG || (abilities & NEEDS_PROC_MOUNT);

    if (proc_folder() < 0 || (needs_a_mount && access("/proc/self", F_OK) != 0))
        return fail(error, "cannot trace: %s",
                    proc_mount() == PROC_FOREIGN ? "/proc is that of another PID namespace; mount "
                                                   "this one's, as unshare --mount-proc does"
                                                 : "/proc is not mounted");
    if (refusal == -ENOSYS || refusal == -EPERM)
        return fail(error, "--query=getfd: pidfd_getfd needs Linux 5.6 and a seccomp profile that "
                           "allows it; use --query=diag");
    return true;
}

static bool create_engine(struct live *live, const struct live_config *config, struct error *error)
{
    struct session *session = &live->session;

    session->engine_name = live->engine->name;
    session->abilities = live->engine->abilities;
    if (!check_system(config, session->abilities, error) ||
        (!config->command &&
         !targets_check(config, session->abilities, &session->targets, error)) ||
        !session_select_targets(session, error))
        return false;
    live->engine_state = live->engine->create(session, error);
    if (!live->engine_state && (session->abilities & NEEDS_PRIVILEGE))
        live->refusal = *error;
    return live->engine_state != NULL;
}

static bool prepare(struct live *live, const struct live_config *config, struct error *error)
{
    const struct engine *fallback = engines[config->fallback];

    live->session.command = config->command ? &live->command : NULL;
    if (config->command && !command_init(&live->command, config->command, error))
        return false;
    if (create_engine(live, config, error))
        return true;
    if (!live->refusal.message[0])
        return false;
    if (!config->has_fallback)
        return fail(error,
                    "cannot use --engine=%s: %s; --engine=%s needs none of that, but sees no calls",
                    live->engine->name, live->refusal.message, fallback->name);
    if (!config->engine_is_automatic)
        return fail(error, "cannot use --engine=%s: %s; use --engine=%s", live->engine->name,
                    live->refusal.message, fallback->name);
    live->engine = fallback;
    return create_engine(live, config, error);
}

static void announce_engine(const struct live *live)
{
    const struct session *session = &live->session;

    if (live->refusal.message[0])
        notify(&session->notifier, "using --engine=%s, and not %s: %s", live->engine->name,
               engines[session->config->engine]->name, live->refusal.message);
    else if (session->config->engine_conflict.message[0])
        notify(&session->notifier, "using --engine=%s, since %s", live->engine->name,
               session->config->engine_conflict.message);
    else if (session->config->engine_is_automatic)
        notify(&session->notifier, "using --engine=%s", live->engine->name);
}

struct live *live_create(const struct live_config *config, struct error *error)
{
    struct live *live = xcalloc(1, sizeof *live);

    session_init(&live->session, config);
    live->engine = engines[config->engine];
    if (prepare(live, config, error))
        return live;
    live_destroy(live);
    return NULL;
}

enum front_role live_fork_tracer(struct live *live, int *wait_status, struct error *error)
{
    struct session *session = &live->session;
    sigset_t relayed;

    if (!(session->abilities & NEEDS_PTRACE) || !config_binds_targets(session->config) ||
        targets_need_this_process(&session->targets))
        return ROLE_TRACER;
    session->front = getpid();
    signals_list_handled(&relayed);
    return front_fork(&relayed, session->command, wait_status, error);
}

void live_destroy(struct live *live)
{
    if (!live)
        return;
    if (live->engine_state)
        live->engine->destroy(live->engine_state);
    if (live->session.command)
        command_deinit(&live->command);
    session_deinit(&live->session);
    free(live);
}

static void announce(atomic_bool *flag)
{
    *flag = true;
    kill(getpid(), WAKE_MAIN_SIGNAL);
}

static void *run_engine(void *argument)
{
    struct live *live = argument;

    live->engine_succeeded = live->engine->run(live->engine_state, &live->engine_error);
    if (live->session.command)
        command_cancel(&live->command);
    eventfd_write(live->session.ended_fd, 1);
    announce(&live->engine_done);
    return NULL;
}

/* A thread of its own, because writing the report can block and signals must still be forwarded. */
static void *run_finisher(void *argument)
{
    struct live *live = argument;
    struct session *session = &live->session;
    struct pollfd watched[] = {{session->ended_fd, POLLIN, 0},
                               {session->client->stop_fd, POLLIN, 0}};

    while (watched[0].revents == 0) {
        if (poll(watched, COUNT_OF(watched), -1) > 0 && watched[1].revents != 0) {
            session_request_stop(session);
            watched[1].fd = -1;
        }
    }
    if (session->ended)
        session->client->finish(session->client->context);
    announce(&live->finisher_done);
    return NULL;
}

/* Reaps adopted orphans too. Returns whether there is no command left to wait for. */
static bool reap_command(struct session *session)
{
    int status = 0;

    if (!session->command || session->command->pid == 0)
        return true;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (pid == session->command->pid && !session->command_exited)
            session_note_command_exit(session, status);
        else if (session->command_exited && !session->ended)
            kill(getpid(), WAKE_ENGINE_SIGNAL);
    }
    return session->command_exited;
}

static void supervise(struct live *live, struct signals *signals)
{
    for (;;) {
        bool engine_done = live->engine_done;
        signals->tracing &= !engine_done;
        bool reaped = !signals->tracing && reap_command(&live->session);
        if ((reaped || signals->abandoned) && engine_done && live->finisher_done)
            return;
        signals_handle_next(signals);
    }
}

static bool run_threads(struct live *live, struct signals *signals, struct error *error)
{
    pthread_t finisher = 0;
    pthread_t engine = 0;

    if (!thread_start(&finisher, run_finisher, live, error))
        return false;
    bool started = thread_start(&engine, run_engine, live, error);
    if (started) {
        supervise(live, signals);
        pthread_join(engine, NULL);
    } else {
        eventfd_write(live->session.ended_fd, 1);
    }
    pthread_join(finisher, NULL);
    if (started && !live->engine_succeeded)
        *error = live->engine_error;
    return started && live->engine_succeeded;
}

/* Such a process makes no call and is asleep in none, so the report would not show why it hangs. */
static void announce_stopped_target(const struct session *session)
{
    const struct id_list *pids = &session->targets.members;
    struct proc_stat stat;

    for (size_t i = 0; i < pids->count && !session->config->selectors.all; i++) {
        if (proc_read_stat(pids->ids[i], &stat) == 0 && stat.state == 'T') {
            notify(&session->notifier,
                   "process %d is stopped by a signal, and does nothing until it gets SIGCONT",
                   pids->ids[i]);
            return;
        }
    }
}

bool live_run(struct live *live, const struct live_client *client, int *wait_status,
              struct error *error)
{
    struct session *session = &live->session;
    struct signals signals;

    *wait_status = 0;
    session->client = client;
    session->ended_fd = eventfd(0, EFD_CLOEXEC);
    if (session->ended_fd < 0)
        return fail(error, "cannot start tracing: %s", strerror(errno));
    announce_engine(live);
    announce_stopped_target(session);
    if (session_awaits_targets(session) && session->targets.members.count == 0)
        notify(&session->notifier, "no process matches yet; waiting for one");
    signals_init(&signals, session);
    if (session->command && !command_fork(&live->command, error))
        return false;
    if (session->front != 0)
        front_outlive();
    if (!run_threads(live, &signals, error))
        return false;
    *wait_status = session->command_status;
    return true;
}

/* A story with a clock and one connection at a time, for the tests of findings and the budget. */
#pragma once

#include "analyze/thresholds.h"
#include "story.h"

struct scene {
    struct story story;
    struct story_socket socket;
    enum role role;
    int64_t now_us;
    int64_t rtt_us;
    int64_t retrans;
};

/* The peer is 10.0.0.2, and the server's port 80. */
struct scene scene_begin(enum role role, int64_t rtt_us, enum report_format format);

/* Records of the present connection and moment, with a reading, for scene_add. */
struct event scene_event(const struct scene *scene, enum event_type type);
struct event scene_call(const struct scene *scene, enum call_class op, int64_t bytes);

/* A `conn` record for a connection that the target closed. */
struct event scene_closing(const struct scene *scene);

void scene_add(struct scene *scene, struct event event);

/* Begins the next connection: a handshake, or an accept after `queued_us`. */
void scene_open(struct scene *scene, int64_t queued_us);
void scene_close(struct scene *scene);

/* Each lets time pass first. */
void scene_send(struct scene *scene, int64_t after_us, int64_t bytes);
void scene_receive(struct scene *scene, int64_t after_us, int64_t bytes, int64_t unread_us);

/* Requests that the server, whichever end that is, answers after `work_us`. */
void scene_exchanges(struct scene *scene, int count, int64_t work_us);

/* Ends a JSON scene. Its findings must be of exactly these kinds, in order, and it must hold
 * `part`. */
void scene_expect(struct scene *scene, const char *kinds, const char *part);

#include "scene.h"

#include <check.h>

#define SERVER_PORT 80
#define CLIENT_PORT 40000

struct scene scene_begin(enum role role, int64_t rtt_us, enum report_format format)
{
    bool serves = role == ROLE_SERVER;

    return (struct scene){
        .story = story_begin((struct report_config){.format = format}),
        .socket = {0, IPV4(10, 0, 0, 2), serves ? SERVER_PORT : CLIENT_PORT,
                   serves ? CLIENT_PORT : SERVER_PORT},
        .role = role,
        .rtt_us = rtt_us,
    };
}

static struct event with_reading(const struct scene *scene, struct event event)
{
    TCP_SET(&event.tcp, min_rtt_us, scene->rtt_us);
    TCP_SET(&event.tcp, cwnd, 10);
    TCP_SET(&event.tcp, retrans, scene->retrans);
    return with_rtt(event, scene->rtt_us);
}

struct event scene_event(const struct scene *scene, enum event_type type)
{
    return with_reading(scene, event_on(type, scene->now_us, scene->socket));
}

struct event scene_call(const struct scene *scene, enum call_class op, int64_t bytes)
{
    return lasting(with_reading(scene, call_on(op, scene->now_us, scene->socket, bytes)), 0);
}

struct event scene_closing(const struct scene *scene)
{
    struct event event = scene_event(scene, EVENT_CONN);

    EVENT_SET(&event, role, scene->role);
    return event;
}

void scene_add(struct scene *scene, struct event event)
{
    story_add(&scene->story, event);
}

void scene_open(struct scene *scene, int64_t queued_us)
{
    scene->socket.conn++;
    if (scene->role == ROLE_CLIENT) {
        scene->now_us += scene->rtt_us + queued_us;
        scene_add(scene, lasting(scene_event(scene, EVENT_CONNECTED), scene->rtt_us + queued_us));
        return;
    }

    struct event accept = scene_call(scene, CLASS_ACCEPT, 0);
    TCP_SET(&accept.tcp, last_data_sent_us, queued_us);
    scene_add(scene, accept);
}

void scene_close(struct scene *scene)
{
    scene_add(scene, scene_closing(scene));
    scene->retrans = 0;
}

void scene_send(struct scene *scene, int64_t after_us, int64_t bytes)
{
    scene->now_us += after_us;
    scene_add(scene, scene_call(scene, CLASS_SEND, bytes));
}

void scene_receive(struct scene *scene, int64_t after_us, int64_t bytes, int64_t unread_us)
{
    scene->now_us += after_us;

    struct event call = scene_call(scene, CLASS_RECV, bytes);
    TCP_SET(&call.tcp, last_data_recv_us, unread_us);
    scene_add(scene, call);
}

void scene_exchanges(struct scene *scene, int count, int64_t work_us)
{
    for (int i = 0; i < count; i++) {
        if (scene->role == ROLE_CLIENT) {
            scene_send(scene, 0, 50);
            scene_receive(scene, scene->rtt_us + work_us, 500, 0);
        } else {
            scene_receive(scene, scene->rtt_us, 50, 0);
            scene_send(scene, work_us, 500);
        }
    }
}

void scene_expect(struct scene *scene, const char *kinds, const char *part)
{
    const char *text = story_finish(&scene->story);
    struct buffer found = {0};

    for (const char *at = text; (at = strstr(at, "\"type\":\"finding\""));) {
        at = strstr(at, "\"kind\":\"") + strlen("\"kind\":\"");
        buffer_printf(&found, "%s%.*s", found.length > 0 ? " " : "", (int)strcspn(at, "\""), at);
    }
    ck_assert_msg(strcmp(buffer_string(&found), kinds) == 0, "'%s' and not '%s' in:\n%.2000s",
                  buffer_string(&found), kinds, text);
    assert_has(text, part);
    buffer_deinit(&found);
    story_end(&scene->story);
}

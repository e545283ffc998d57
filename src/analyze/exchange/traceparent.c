#include "analyze/exchange/traceparent.h"

#define CALL_SLOTS 4096

/* A search among more open requests than this would cost too much, and gives up. */
#define SEARCH_LIMIT 1024

/* A proxy passes the header on unchanged, so the client's port tells the hops apart. */
struct traced_call {
    int64_t run;
    int64_t id;
    int64_t began_us;
    uint64_t span_id;
    uint32_t stream;
    uint16_t port;
};

static const struct request *traced_request(const struct exchange *exchange)
{
    return exchange->extras->decoding && exchange->extras->decoding->request.trace_id[0]
               ? &exchange->extras->decoding->request
               : NULL;
}

struct exchange *traceparent_find_parent(const struct exchange *outbound)
{
    const struct request *request = traced_request(outbound);
    const struct process *process = outbound->conversation->process;
    struct exchange *found = NULL;

    if (!request || process->load.inbound > SEARCH_LIMIT)
        return NULL;
    for (struct exchange *each = process->requests; each; each = each->next) {
        const struct request *inbound = traced_request(each);

        if (!inbound || strcmp(inbound->trace_id, request->trace_id) != 0)
            continue;
        if (found)
            return NULL;
        found = each;
    }
    return found;
}

static size_t slot_of(const struct request *request, uint16_t port)
{
    return (request->span_id ^ request->span_id >> 32 ^ port * 31U ^ request->stream) % CALL_SLOTS;
}

void traceparent_note_call(struct workspace *workspace, const struct exchange *outbound)
{
    const struct request *request = traced_request(outbound);
    const struct conversation *conversation = outbound->conversation;
    uint16_t port = conversation->local_port;

    if (!request)
        return;
    if (!workspace->traced_calls)
        workspace->traced_calls = xcalloc(CALL_SLOTS, sizeof(*workspace->traced_calls));
    workspace->traced_calls[slot_of(request, port)] =
        (struct traced_call){conversation->run->number, outbound->id,    outbound->began_us,
                             request->span_id,          request->stream, port};
}

int64_t traceparent_find_caller(const struct workspace *workspace, const struct exchange *inbound)
{
    const struct request *request = traced_request(inbound);
    uint16_t port = inbound->conversation->remote.port;

    if (!request || !workspace->traced_calls)
        return 0;

    const struct traced_call *call = &workspace->traced_calls[slot_of(request, port)];
    /* One that began after this was read is a later request with the same header. */
    return call->run == inbound->conversation->run->number && call->span_id == request->span_id &&
                   call->port == port && call->stream == request->stream &&
                   call->began_us <= inbound->asked_us
               ? call->id
               : 0;
}

/* HTTP/2 (RFC 9113). Each stream that the client opens is a request. */
#include "proto/requests/grpc.h"
#include "proto/requests/hpack.h"
#include "proto/requests/http.h"

#define PREFACE "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
#define PREFACE_BYTES (sizeof PREFACE - 1)
#define HEADER_BYTES 9
#define DEFAULT_FRAME_LIMIT 16384
#define STREAM_MASK 0x7fffffffU

enum frame_type {
    FRAME_DATA,
    FRAME_HEADERS,
    FRAME_PRIORITY,
    FRAME_RST_STREAM,
    FRAME_SETTINGS,
    FRAME_PUSH_PROMISE,
    FRAME_PING,
    FRAME_GOAWAY,
    FRAME_WINDOW_UPDATE,
    FRAME_CONTINUATION,
    FRAME_LAST_EXTENSION = 0x10,
};

enum frame_flag {
    END_STREAM = 0x1,
    END_HEADERS = 0x4,
    PADDED = 0x8,
    HAS_PRIORITY = 0x20,
};

struct frame_header {
    uint32_t length;
    uint8_t type;
    uint8_t flags;
    uint32_t stream;
};

enum part {
    PART_HEADER,
    PART_PREFIX, /* the padding's length, a priority, or a promised stream */
    PART_CONTENT,
    PART_PADDING,
};

struct side {
    enum part part;
    struct buffer kept;
    struct frame_header frame;
    uint64_t left;
    uint64_t padding;
    struct hpack hpack;
    bool is_in_block;
    bool is_promise;  /* the block is a pushed request's */
    bool ends_stream; /* the block's first frame said so */
};

struct http2 {
    struct side sides[2]; /* by the sender's role */
    uint32_t last_stream;
    bool has_begun;
    bool saw_preface;
};

static struct frame_header header_in(struct bytes bytes)
{
    return (struct frame_header){bytes_big_endian(bytes, 0, 3), bytes.data[3], bytes.data[4],
                                 bytes_big_endian(bytes, 5, 4) & STREAM_MASK};
}

static bool is_well_formed(const struct frame_header *frame)
{
    switch (frame->type) {
    case FRAME_DATA:
        return frame->stream != 0 && (frame->flags & ~(END_STREAM | PADDED)) == 0;
    case FRAME_HEADERS:
        return frame->stream != 0 &&
               (frame->flags & ~(END_STREAM | END_HEADERS | PADDED | HAS_PRIORITY)) == 0;
    case FRAME_RST_STREAM:
    case FRAME_WINDOW_UPDATE:
        return frame->length == 4 && frame->flags == 0;
    case FRAME_SETTINGS:
        return frame->stream == 0 && frame->length % 6 == 0;
    case FRAME_PING:
        return frame->stream == 0 && frame->length == 8;
    default:
        return frame->type <= FRAME_LAST_EXTENSION && frame->length <= DEFAULT_FRAME_LIMIT;
    }
}

static enum match match(struct bytes start)
{
    if (memcmp(start.data, PREFACE, MIN(start.length, PREFACE_BYTES)) == 0)
        return start.length >= PREFACE_BYTES ? MATCH_YES : MATCH_MAYBE;
    if (start.data[0] != 0)
        return MATCH_NO;
    if (start.length < HEADER_BYTES)
        return MATCH_MAYBE;

    struct frame_header frame = header_in(start);
    bool opens = frame.type == FRAME_HEADERS && frame.stream % 2 == 1 && frame.length > 0 &&
                 frame.length <= DEFAULT_FRAME_LIMIT && (frame.flags & END_HEADERS);
    bool is_control = frame.type == FRAME_WINDOW_UPDATE || frame.type == FRAME_PING ||
                      frame.type == FRAME_SETTINGS || frame.type == FRAME_RST_STREAM;
    return (opens || is_control) && is_well_formed(&frame) ? MATCH_YES : MATCH_NO;
}

/* The request that the frame belongs to, or NULL. */
static struct pending *owner(const struct channel *channel, const struct side *side)
{
    uint8_t type = side->frame.type;
    struct pending *pending = channel->open;

    if (!pending || (side->is_in_block && side->is_promise) ||
        (type != FRAME_DATA && type != FRAME_HEADERS && type != FRAME_CONTINUATION &&
         type != FRAME_RST_STREAM))
        return NULL;
    if (pending->prev->request.stream == side->frame.stream)
        return pending->prev;
    while (pending && pending->request.stream < side->frame.stream)
        pending = pending->next;
    return pending && pending->request.stream == side->frame.stream ? pending : NULL;
}

static void take_content_type(struct pending *pending, struct bytes value)
{
    /* gRPC-Web puts its status in the body, as a further message. */
    bool is_grpc =
        bytes_begin(value, "application/grpc") && !bytes_begin(value, "application/grpc-");

    if (is_grpc)
        pending->request.protocol = APP_GRPC;
    pending->http2[ROLE_CLIENT].is_other |= !is_grpc;
    pending->http2[ROLE_SERVER].is_other |= !is_grpc;
    pending->request.open_ended |= http_is_event_stream(value);
}

static void take_request_header(void *context, struct bytes name, struct bytes value)
{
    struct pending *pending = context;

    if (bytes_equal(name, ":method"))
        http_set_method(&pending->request, value);
    else if (bytes_equal(name, ":path"))
        http_set_target(&pending->request, value);
    else if (bytes_equal(name, "traceparent"))
        http_set_traceparent(&pending->request, value);
    else if (bytes_equal(name, "content-type"))
        take_content_type(pending, value);
    pending->request.open_ended |= strcmp(pending->request.operation, "CONNECT") == 0;
}

static void take_reply_header(void *context, struct bytes name, struct bytes value)
{
    struct pending *pending = context;

    if (bytes_equal(name, ":status"))
        http_set_status(&pending->request, value);
    else if (bytes_equal(name, "grpc-status"))
        grpc_set_status(&pending->request, value);
    else if (bytes_equal(name, "content-type"))
        take_content_type(pending, value);
    /* gRPC says 200 whatever becomes of the call. */
    if (pending->request.protocol == APP_GRPC && strcmp(pending->request.status, "200") == 0)
        pending->request.status[0] = '\0';
}

static void add_to_block(struct side *side, struct pending *pending, enum role sender,
                         struct bytes fragment, bool ends_block)
{
    header_visitor *visit = sender == ROLE_CLIENT ? take_request_header : take_reply_header;

    hpack_add(&side->hpack, fragment, ends_block, pending ? visit : NULL, pending);
}

static size_t prefix_bytes(const struct frame_header *frame)
{
    size_t padded = (frame->flags & PADDED) != 0;

    if (frame->type == FRAME_HEADERS)
        return padded + (frame->flags & HAS_PRIORITY ? 5 : 0);
    if (frame->type == FRAME_PUSH_PROMISE)
        return padded + 4;
    return frame->type == FRAME_DATA ? padded : 0;
}

static bool begin_frame(struct http2 *http, struct channel *channel, enum role sender)
{
    struct side *side = &http->sides[sender];
    const struct frame_header *frame = &side->frame;

    side->frame = header_in(bytes_of(&side->kept));
    side->kept.length = 0;
    side->part = PART_PREFIX;
    /*
     * Unknown frames and flags are allowed, but in mid-stream they more likely mean a wrong guess.
     */
    if ((!http->saw_preface && !is_well_formed(frame)) || prefix_bytes(frame) > frame->length ||
        side->is_in_block != (frame->type == FRAME_CONTINUATION))
        return false;
    if (frame->type != FRAME_HEADERS && frame->type != FRAME_PUSH_PROMISE)
        return true;
    side->is_in_block = true;
    side->is_promise = frame->type == FRAME_PUSH_PROMISE;
    side->ends_stream = frame->flags & END_STREAM;
    if (sender == ROLE_CLIENT && !side->is_promise && frame->stream > http->last_stream) {
        http->last_stream = frame->stream;
        channel_begin(channel, APP_HTTP2)->request.stream = frame->stream;
    }
    channel->is_trusted |= sender == ROLE_SERVER && owner(channel, side);
    return true;
}

static bool take_prefix(struct side *side)
{
    size_t length = side->kept.length;

    side->padding = length > 0 && (side->frame.flags & PADDED) ? (uint8_t)side->kept.data[0] : 0;
    side->kept.length = 0;
    side->part = PART_CONTENT;
    if (length + side->padding > side->frame.length)
        return false;
    side->left = side->frame.length - length - side->padding;
    return true;
}

static bool take_content(struct channel *channel, struct side *side, enum role sender)
{
    struct pending *pending = owner(channel, side);
    struct bytes data = channel->input.data;
    uint64_t before = side->left;

    if (side->is_in_block) {
        struct bytes fragment = input_take(&channel->input, side->left);

        side->left -= fragment.length;
        add_to_block(side, pending, sender, fragment, false);
        return side->left == 0;
    }
    input_skip(&channel->input, &side->left);
    if (pending && side->frame.type == FRAME_DATA && side->left < before) {
        grpc_count_messages(pending, sender, data, before - side->left);
        pending->request.has_reply |= sender == ROLE_SERVER;
    }
    return side->left == 0;
}

static void end_frame(struct channel *channel, struct side *side, enum role sender)
{
    struct pending *pending = owner(channel, side);
    const struct frame_header *frame = &side->frame;
    bool ends_stream = frame->type == FRAME_DATA && (frame->flags & END_STREAM);

    channel_credit(channel, pending, sender);
    side->part = PART_HEADER;
    if (side->is_in_block && (frame->flags & END_HEADERS)) {
        add_to_block(side, pending, sender, bytes_of(&side->kept), true);
        side->is_in_block = false;
        ends_stream = side->ends_stream;
    }
    if (!pending)
        return;
    if (frame->type == FRAME_RST_STREAM)
        channel_end(channel, pending, REQUEST_CANCELLED);
    else if (ends_stream && sender == ROLE_SERVER)
        channel_end(channel, pending, REQUEST_ANSWERED);
    else if (ends_stream)
        pending->request.is_whole = true;
}

static bool take_preface(struct http2 *http, struct channel *channel)
{
    struct buffer *kept = &http->sides[ROLE_CLIENT].kept;

    http->has_begun = kept->length == 0 && !bytes_begin(channel->input.data, "P");
    if (http->has_begun || !input_gather(&channel->input, kept, PREFACE_BYTES))
        return true;
    kept->length = 0;
    channel_credit(channel, NULL, ROLE_CLIENT);
    http->has_begun = http->saw_preface = channel->is_trusted = true;
    http->sides[ROLE_CLIENT].hpack.is_from_start = true;
    http->sides[ROLE_SERVER].hpack.is_from_start = true;
    return true;
}

static bool step(void *state, struct channel *channel, enum role sender)
{
    struct http2 *http = state;
    struct side *side = &http->sides[sender];
    struct input *input = &channel->input;

    if (!http->has_begun && sender == ROLE_CLIENT)
        return take_preface(http, channel);
    if (side->part == PART_HEADER && !input_gather(input, &side->kept, HEADER_BYTES))
        return true;
    if (side->part == PART_HEADER && !begin_frame(http, channel, sender))
        return false;
    if (side->part == PART_PREFIX && input_gather(input, &side->kept, prefix_bytes(&side->frame)) &&
        !take_prefix(side))
        return false;
    if (side->part == PART_CONTENT && take_content(channel, side, sender))
        side->part = PART_PADDING;
    if (side->part == PART_PADDING && input_skip(input, &side->padding))
        end_frame(channel, side, sender);
    else
        channel_credit(channel, owner(channel, side), sender);
    return true;
}

static void reset(void *state, bool keeps_names)
{
    struct http2 *http = state;

    (void)keeps_names;
    for (struct side *side = http->sides; side < http->sides + COUNT_OF(http->sides); side++) {
        buffer_deinit(&side->kept);
        hpack_deinit(&side->hpack);
    }
    *http = (struct http2){0};
}

const struct parser http2_parser = {match, sizeof(struct http2), step, reset};

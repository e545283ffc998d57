/*
 * What gRPC adds to an HTTP/2 stream: a status of its own, and messages with a length before each.
 */
#pragma once

#include "proto/requests/channel.h"

/* Takes the value of grpc-status. */
void grpc_set_status(struct request *request, struct bytes code);

/*
 * Takes `length` bytes of a stream's body, of which `data` is the captured start. A second message
 * from either end makes the request open-ended.
 */
void grpc_count_messages(struct pending *pending, enum role sender, struct bytes data,
                         uint64_t length);

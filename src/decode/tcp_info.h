/* The kernel's struct tcp_info as raw bytes, and the values in it. */
#pragma once

#include "event/event.h"

/* Holds every field of tcp_fields.def. */
#define TCP_INFO_ROOM 248

struct raw_tcp_info {
    uint32_t length; /* as the kernel gave it; older kernels give less */
    uint8_t bytes[TCP_INFO_ROOM];
};

#define DETAIL_ALL_BUT_VERBOSE (DETAIL_VERBOSE - 1U)
#define DETAIL_ALL (DETAIL_ALL_BUT_VERBOSE | DETAIL_VERBOSE)

/*
 * Decodes the fields that have one of `details` (enum tcp_detail) into a zeroed `values`. Fields
 * beyond the length, and those that mean nothing before the handshake has ended, stay absent.
 */
void tcp_info_decode(const struct raw_tcp_info *raw, unsigned details, struct tcp_values *values);

/* One field as the kernel gave it, whatever the state; `otherwise` if the reply is too short. */
int64_t tcp_info_field(const struct raw_tcp_info *raw, enum tcp_field_id id, int64_t otherwise);

/* Removes one field from decoded values. */
void tcp_values_forget(struct tcp_values *values, enum tcp_field_id id);

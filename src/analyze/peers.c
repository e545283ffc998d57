#include "analyze/peers.h"

#include "analyze/exchange_evidence.h"

_Static_assert(sizeof(struct peer_key) == 3 + sizeof(struct ip_address) + 8, "it has padding");

static int compare_peers(const void *left_row, const void *right_row)
{
    const struct peer_stats *left = left_row;
    const struct peer_stats *right = right_row;
    int order = descending(left->traffic.connections + left->failed,
                           right->traffic.connections + right->failed);

    return order != 0 ? order
                      : descending(left->traffic.tx_bytes + left->traffic.rx_bytes,
                                   right->traffic.tx_bytes + right->traffic.rx_bytes);
}

static void deinit_peer(void *row)
{
    struct peer_stats *peer = row;

    histogram_deinit(&peer->rtt.smoothed);
    histogram_deinit(&peer->handshakes);
    histogram_deinit(&peer->latency);
    free(peer->name);
}

static void deinit_service(void *row)
{
    free(((struct service_stats *)row)->path);
}

static void merge_peer(void *into_row, const void *from_row)
{
    struct peer_stats *into = into_row;
    const struct peer_stats *from = from_row;

    into->key = from->key;
    if (into->row.key && !into->name)
        into->name = keep_text(from->name);
    rtt_stats_merge(&into->rtt, &from->rtt);
    histogram_merge(&into->handshakes, &from->handshakes);
    traffic_merge(&into->traffic, &from->traffic);
    traffic_merge(&into->evicted, &from->evicted);
    into->failed += from->failed;
    into->error = from->error != 0 ? from->error : into->error;
    into->broken += from->broken;
    into->run = from->run;
    into->pid = from->pid;
    histogram_merge(&into->latency, &from->latency);
    symptoms_merge(&into->symptoms, &from->symptoms);
}

static void merge_service(void *into_row, const void *from_row)
{
    struct service_stats *into = into_row;
    const struct service_stats *from = from_row;

    into->id = from->id;
    into->run = from->run;
    into->netns = from->netns;
    into->proto = from->proto;
    into->port = from->port;
    into->buffer_bytes = from->buffer_bytes;
    into->listens_everywhere = from->listens_everywhere;
    memcpy(into->addresses, from->addresses, sizeof(into->addresses));
    if (into->row.key)
        into->path = keep_text(from->path);
    symptoms_merge(&into->symptoms, &from->symptoms);
}

void peer_totals_init(struct peer_totals *totals)
{
    static const struct capped_table_type peers = {sizeof(struct peer_stats), PEER_LIMIT,
                                                   merge_peer, compare_peers, deinit_peer};
    static const struct capped_table_type services = {sizeof(struct service_stats), SERVICE_LIMIT,
                                                      merge_service, NULL, deinit_service};

    *totals = (struct peer_totals){.peers = {.type = &peers}, .services = {.type = &services}};
}

void peer_totals_deinit(struct peer_totals *totals)
{
    capped_table_clear(&totals->peers);
    capped_table_clear(&totals->services);
    histogram_deinit(&totals->handshakes);
    histogram_deinit(&totals->latency);
}

struct peer_totals peer_totals_copy(const struct peer_totals *totals)
{
    struct peer_totals copy = {
        .peers = capped_table_copy(&totals->peers),
        .services = capped_table_copy(&totals->services),
        .saw_ends = totals->saw_ends,
    };

    histogram_merge(&copy.handshakes, &totals->handshakes);
    return copy;
}

static void set_netns(struct peer_key *key, int64_t netns)
{
    key->netns = netns != 0 && ip_address_is_loopback(&key->address) ? (uint32_t)netns : 0;
}

static NEVER_INLINE struct peer_stats *row_with_path(struct peer_totals *totals,
                                                     const struct peer_key *key, const char *path,
                                                     int64_t now_us)
{
    char bytes[CAPPED_TABLE_KEY_MAX];
    size_t path_length = strnlen(path, sizeof(bytes) - sizeof(*key));

    memcpy(bytes, key, sizeof(*key));
    memcpy(bytes + sizeof(*key), path, path_length);
    return capped_table_get(&totals->peers, bytes, sizeof(*key) + path_length, now_us);
}

static inline struct peer_stats *find_peer(struct peer_totals *totals, struct peer_key *key,
                                           int64_t netns, const char *name, int64_t now_us)
{
    set_netns(key, netns);

    struct peer_stats *peer = key->proto == PROTO_UNIX && name
                                  ? row_with_path(totals, key, name, now_us)
                                  : capped_table_get(&totals->peers, key, sizeof(*key), now_us);
    peer->key = *key;
    if (name && !peer->name && peer->row.key)
        peer->name = keep_text(name);
    return peer;
}

struct service_place {
    int64_t run;
    enum protocol proto;
    struct endpoint local;
    const char *path;
    uint32_t netns;
};

static struct service_place place_of(const struct event *event)
{
    return (struct service_place){event->run,
                                  event->proto,
                                  {event->laddr, (uint16_t)event->lport},
                                  event->path,
                                  (uint32_t)event->netns};
}

static uint64_t id_of(struct service_place place)
{
    uint64_t name =
        place.proto == PROTO_UNIX && place.path ? hash_name(place.path) : place.local.port;

    return (((name + ((uint64_t)place.netns << 16)) * 31 + (uint64_t)place.run) * 4 + place.proto)
               << 1 |
           1;
}

uint64_t service_id_of(const struct event *event)
{
    return id_of(place_of(event));
}

static void note_address(struct service_stats *service, const struct ip_address *address)
{
    for (size_t i = 0; i < SERVICE_ADDRESSES; i++) {
        if (service->addresses[i].version == IP_NONE)
            service->addresses[i] = *address;
        if (ip_address_equal(&service->addresses[i], address))
            return;
    }
}

static inline struct service_stats *find_service(struct peer_totals *totals,
                                                 struct service_place place, int64_t now_us)
{
    uint64_t id = id_of(place);
    struct service_stats *service = capped_table_get(&totals->services, &id, sizeof(id), now_us);

    if (service->id == 0 && service->row.key) {
        service->id = id;
        service->run = place.run;
        service->netns = place.netns;
        service->proto = place.proto;
        service->port = place.local.port;
        service->path = keep_text(place.path);
    }
    note_address(service, &place.local.address);
    return service;
}

static struct service_stats *service_of(struct peer_totals *totals, const struct event *event)
{
    return find_service(totals, place_of(event), event->ts_us);
}

void peer_totals_add_listener(struct peer_totals *totals, const struct event *sample)
{
    struct service_stats *service = service_of(totals, sample);
    struct symptoms *symptoms = &service->symptoms;

    keep_highest(&symptoms->listener_drops, sample->drops);
    keep_highest(&symptoms->backlog, sample->backlog);
    keep_highest(&symptoms->queue_length, sample->accept_queue);
    keep_highest(&service->buffer_bytes, sample->size);
    service->listens_everywhere |= ip_address_is_wildcard(&sample->laddr);
    tally_add(&symptoms->listener_trouble, sample->dur_us, example_of(sample));
}

void peer_totals_add_evidence(struct peer_totals *totals, const struct event *event)
{
    struct peer_key key = {.proto = (uint8_t)event->proto, .role = (uint8_t)event->role};
    bool serves = event->role == ROLE_SERVER;

    if (event->proto != PROTO_UNIX) {
        key.address = event->raddr;
        key.port = (uint16_t)(serves ? event->lport : event->rport);
    }

    struct peer_stats *peer =
        find_peer(totals, &key, event->netns,
                  event->proto == PROTO_UNIX ? event->path : event->host, event->ts_us);
    peer->run = event->run;
    peer->pid = event->pid;
    symptoms_add(&peer->symptoms, event);
    if (event->type == EVENT_EXCHANGE && exchange_has_latency(event))
        histogram_add(&peer->latency, event->dur_us);
    if (serves)
        symptoms_add(&service_of(totals, event)->symptoms, event);
}

void peer_totals_add_fallback(struct peer_totals *totals, const struct endpoint *server,
                              int64_t netns, int64_t delay_us, struct example example)
{
    struct peer_key key = {
        .proto = PROTO_TCP, .role = ROLE_CLIENT, .address = server->address, .port = server->port};

    tally_add(&find_peer(totals, &key, netns, NULL, example.ts_us)->symptoms.fallbacks, delay_us,
              example);
}

static struct peer_key key_of(const struct conn_stats *connection)
{
    return (struct peer_key){
        .proto = PROTO_TCP,
        .role = (uint8_t)connection->role,
        .address = connection->remote.address,
        .port = connection->role == ROLE_SERVER ? connection->local.port : connection->remote.port,
    };
}

void peer_totals_take_rtts(struct peer_totals *totals, struct conn_stats *connection)
{
    if (!connection->role_known || connection->local.port == 0 || connection->remote.port == 0)
        return;

    struct peer_key key = key_of(connection);
    set_netns(&key, connection->netns);

    struct peer_stats *peer = capped_table_find(&totals->peers, &key, sizeof(key));
    if (peer)
        conn_rtt_give_latest(&connection->rtt, &peer->rtt.smoothed);
}

static struct peer_stats *add_symptoms(struct peer_totals *totals,
                                       const struct conn_stats *connection,
                                       const struct symptoms *symptoms)
{
    struct peer_key key = key_of(connection);
    struct service_place place = {connection->run, PROTO_TCP, connection->local, NULL,
                                  connection->netns};
    struct peer_stats *peer =
        find_peer(totals, &key, connection->netns, connection->host, connection->life.to_us);

    if (peer->pid == 0) {
        peer->run = connection->run;
        peer->pid = connection->pid;
    }
    symptoms_merge(&peer->symptoms, symptoms);
    if (connection->role == ROLE_SERVER)
        symptoms_merge(&find_service(totals, place, connection->life.to_us)->symptoms, symptoms);
    return peer;
}

void peer_totals_add_held(struct peer_totals *totals, const struct conn_stats *connection,
                          const struct symptoms *symptoms, const struct histogram *latency)
{
    histogram_merge(&add_symptoms(totals, connection, symptoms)->latency, latency);
}

void peer_totals_add_connection(struct peer_totals *totals, const struct conn_stats *connection,
                                const struct symptoms *symptoms, bool evicted)
{
    struct peer_stats *peer = add_symptoms(totals, connection, symptoms);

    traffic_merge(evicted ? &peer->evicted : &peer->traffic, &connection->traffic);
    conn_rtt_merge(&peer->rtt, &connection->rtt);
    if (connection->failed) {
        peer->failed++;
        peer->error = connection->error != 0 ? connection->error : peer->error;
    } else if (connection->handshake_timed) {
        histogram_add(&peer->handshakes, period_us(connection->handshake));
        histogram_add(&totals->handshakes, period_us(connection->handshake));
    }
    if (connection->ended) {
        totals->saw_ends = true;
        peer->broken += connection->end == END_RESET || connection->end == END_TIMEOUT;
    }
}

void peer_totals_add_call(struct peer_totals *totals, const struct event *call)
{
    struct peer_key key = {.proto = (uint8_t)call->proto};

    if (call->proto != PROTO_UNIX) {
        key.role = (uint8_t)guess_role(call);
        key.address = call->raddr;
        key.port = (uint16_t)(key.role == ROLE_SERVER ? call->lport : call->rport);
    }

    struct traffic *traffic =
        &find_peer(totals, &key, call->netns, call->proto == PROTO_UNIX ? call->path : call->host,
                   call->ts_us)
             ->traffic;
    amount_add(call->op == CLASS_SEND ? &traffic->tx_bytes : &traffic->rx_bytes, call->bytes);
}

/* Notes one more namespace, unless it is 0. `first` starts at 0. Returns whether it differs. */
static bool is_another(uint32_t *first, uint32_t netns)
{
    *first = *first != 0 ? *first : netns;
    return netns != 0 && netns != *first;
}

static void tell_namespaces_apart(struct peer_totals *totals)
{
    struct peer_stats *peer = NULL;
    struct service_stats *service = NULL;
    uint32_t first = 0;
    bool has_several = false;

    CAPPED_TABLE_FOREACH (&totals->peers, peer)
        has_several |= is_another(&first, peer->key.netns);
    CAPPED_TABLE_FOREACH (&totals->services, service)
        has_several |= is_another(&first, service->netns);
    CAPPED_TABLE_FOREACH (&totals->peers, peer)
        peer->shows_netns = has_several && peer->key.netns != 0;
    CAPPED_TABLE_FOREACH (&totals->services, service)
        service->shows_netns = has_several && service->netns != 0;
}

void peer_totals_finish(struct peer_totals *totals)
{
    struct peer_stats *peer = NULL;

    tell_namespaces_apart(totals);
    CAPPED_TABLE_FOREACH (&totals->peers, peer) {
        if (!totals->saw_ends)
            traffic_merge(&peer->traffic, &peer->evicted);
        traffic_merge(&totals->traffic, &peer->traffic);
        totals->failed += peer->failed;
        histogram_merge(&totals->latency, &peer->latency);
    }
    capped_table_sort(&totals->peers);
}

/* What the analysis remembers or shares, to save time and memory, never outlives its subject. */
#include "analyze/calls.h"
#include "analyze/exchange/storage.h"
#include "analyze/exchange_evidence.h"
#include "unit.h"

struct counter {
    struct table_entry row;
    int64_t count;
};

static void merge_counter(void *into, const void *from)
{
    ((struct counter *)into)->count += ((const struct counter *)from)->count;
}

static const struct capped_table_type one_counter = {
    .row_size = sizeof(struct counter), .limit = 1, .merge = merge_counter};

START_TEST(a_memo_lapses_when_its_row_is_evicted_or_cleared)
{
    struct capped_table table = {.type = &one_counter};
    struct row_memo first = {0};
    struct row_memo second = {0};

    ck_assert_ptr_null(capped_table_recall(&table, &first, 0));

    void *row = capped_table_get_text(&table, "first", &first, 0);
    ck_assert_ptr_eq(capped_table_recall(&table, &first, 0), row);
    row = capped_table_get_text(&table, "second", &second, CAPPED_TABLE_STALE_US);
    ck_assert_ptr_null(capped_table_recall(&table, &first, 0));
    ck_assert_ptr_eq(capped_table_recall(&table, &second, 0), row);
    capped_table_clear(&table);
    ck_assert_ptr_null(capped_table_recall(&table, &first, 0));
    ck_assert_ptr_null(capped_table_recall(&table, &second, 0));
}
END_TEST

START_TEST(a_recalled_row_stays_fresh_and_other_is_not_recalled)
{
    struct capped_table table = {.type = &one_counter};
    struct row_memo first = {0};
    struct row_memo second = {0};

    capped_table_get_text(&table, "first", &first, 0);
    capped_table_recall(&table, &first, CAPPED_TABLE_STALE_US);

    void *row = capped_table_get_text(&table, "second", &second, CAPPED_TABLE_STALE_US);
    ck_assert_ptr_eq(row, table.other);
    ck_assert_ptr_null(capped_table_recall(&table, &second, 0));
    capped_table_clear(&table);
}
END_TEST

START_TEST(unknown_calls_are_told_apart_by_name)
{
    struct call_totals totals;

    call_totals_init(&totals);
    call_totals_add(&totals, &(struct event){.type = EVENT_SYSCALL, .name = "one"});
    call_totals_add(&totals, &(struct event){.type = EVENT_SYSCALL, .name = "two"});
    ck_assert_uint_eq(capped_table_count(&totals.by_name), 2);
    call_totals_deinit(&totals);
}
END_TEST

static struct thread *use_thread(struct threads *threads, int64_t run, int64_t tid)
{
    return threads_get(threads, &(struct event){.run = run, .pid = 1, .tid = tid}, 0);
}

START_TEST(threads_that_share_a_slot_stay_apart)
{
    const struct task_key keys[] = {{1, 7}, {1, 7 + THREAD_SLOTS}, {2, 7}};
    struct threads threads = {0};

    for (int64_t round = 0; round < 3; round++) {
        for (size_t i = 0; i < COUNT_OF(keys); i++)
            ck_assert_int_eq(use_thread(&threads, keys[i].run, keys[i].id)->sent++, round);
    }
    threads_deinit(&threads);
}
END_TEST

START_TEST(a_forgotten_thread_leaves_its_slot)
{
    struct threads threads = {0};

    use_thread(&threads, 1, 1);
    use_thread(&threads, 1, 1);
    for (int64_t i = 1; i <= 5000; i++)
        use_thread(&threads, 1, 2 * i);
    ck_assert_ptr_null(threads.recent[1]);
    ck_assert_ptr_null(threads_find(&threads, 1, 1));
    threads_deinit(&threads);
}
END_TEST

START_TEST(only_equal_locations_are_shared)
{
    const struct location wanted[] = {
        {0},
        {.name = "a"},
        {.cgroup = "a"},
        {.container = "a"},
        {.netns = 1},
        {.local_address = {.version = IP_V4}},
    };
    const struct location *taken[COUNT_OF(wanted)];
    struct locations locations = {0};

    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        taken[i] = locations_take(&locations, &wanted[i]);
        for (size_t earlier = 0; earlier < i; earlier++)
            ck_assert_ptr_ne(taken[i], taken[earlier]);
    }
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        ck_assert_ptr_eq(locations_take(&locations, &wanted[i]), taken[i]);
        locations_release(&locations, taken[i]);
        ck_assert_pstr_eq(taken[i]->name, wanted[i].name);
        ck_assert_pstr_eq(taken[i]->cgroup, wanted[i].cgroup);
        ck_assert_pstr_eq(taken[i]->container, wanted[i].container);
        locations_release(&locations, taken[i]);
    }
    locations_deinit(&locations);
    ck_assert_ptr_null(locations.by_content);
}
END_TEST

START_TEST(a_reused_exchange_is_blank)
{
    struct run run = {0};
    struct conversation server = {.run = &run, .role = ROLE_SERVER};
    struct exchange *exchange = exchange_create(&server);

    exchange_add_stall(exchange, 1);
    request_add_doubt(exchange, 1);
    exchange->in.is_deserted = true;
    exchange_destroy(exchange);
    ck_assert_ptr_nonnull(run.spare_inbound);

    exchange = exchange_create(&server);
    ck_assert_int_eq(exchange->extras->stalled_us, 0);
    ck_assert_int_eq(exchange->in.upstream->doubt_us, 0);
    ck_assert(!exchange->in.is_deserted);
    exchange_destroy(exchange);
    run_free_spares(&run);
}
END_TEST

START_TEST(a_copy_of_an_exchange_has_its_own_extras)
{
    struct run run = {0};
    struct conversation client = {.run = &run, .role = ROLE_CLIENT};
    struct exchange *original = exchange_create(&client);
    struct exchange_extras extras;
    struct exchange copy;

    exchange_add_stall(original, 1);
    exchange_copy(&copy, &extras, original);
    exchange_add_stall(&copy, 2);
    ck_assert_int_eq(copy.extras->stalled_us, 3);
    ck_assert_int_eq(original->extras->stalled_us, 1);
    exchange_destroy(original);
    run_free_spares(&run);
}
END_TEST

START_TEST(two_quick_parts_can_make_a_slow_reply)
{
    struct symptoms symptoms = {0};

    symptoms_add(&symptoms, &(struct event){.type = EVENT_EXCHANGE,
                                            .role = ROLE_SERVER,
                                            .outcome = OUTCOME_ANSWERED,
                                            .own_us = SLOW_US / 2,
                                            .unread_us = SLOW_US / 2});
    ck_assert_int_eq(symptoms.slow.count, 1);
}
END_TEST

UNIT_SUITE("reuse", a_memo_lapses_when_its_row_is_evicted_or_cleared,
           a_recalled_row_stays_fresh_and_other_is_not_recalled,
           unknown_calls_are_told_apart_by_name, threads_that_share_a_slot_stay_apart,
           a_forgotten_thread_leaves_its_slot, only_equal_locations_are_shared,
           a_reused_exchange_is_blank, a_copy_of_an_exchange_has_its_own_extras,
           two_quick_parts_can_make_a_slow_reply)

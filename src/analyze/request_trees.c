#include "analyze/request_trees.h"

#include "analyze/amounts.h"
#include "analyze/capped_table.h"
#include "analyze/exchange_evidence.h"
#include "analyze/request_label.h"

#define OPEN_PARENT_LIMIT 2048
#define MORE_LABEL "(others)"

struct branches {
    struct parent_key {
        int64_t run;
        int64_t id;
    } parent;
    struct request_tree tree;
    UT_hash_handle hh;
};

static void line_deinit(struct tree_line *line)
{
    free(line->label);
    free(line->where);
    free(line->result);
}

static void tree_deinit(struct request_tree *tree)
{
    for (size_t i = 0; i < tree->count; i++)
        line_deinit(&tree->lines[i]);
    free(tree->lines);
    *tree = (struct request_tree){0};
}

static void add_copy(struct request_tree *tree, struct tree_line line, int deeper)
{
    line.label = keep_text(line.label);
    line.where = keep_text(line.where);
    line.result = keep_text(line.result);
    line.depth += deeper;
    tree->lines = grow_array(tree->lines, &tree->capacity, tree->count + 1, sizeof line);
    tree->lines[tree->count++] = line;
}

static void add_copies(struct request_tree *tree, const struct request_tree *from, int deeper)
{
    for (size_t i = 0; i < from->count; i++)
        add_copy(tree, from->lines[i], deeper);
}

static struct request_tree take(struct request_trees *trees, struct branches *branches)
{
    struct request_tree tree = branches->tree;

    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference,clang-analyzer-unix.Malloc): it exists. */
    HASH_DEL(trees->by_parent, branches);
    free(branches);
    return tree;
}

static void forget_oldest(struct request_trees *trees)
{
    struct request_tree tree = take(trees, trees->by_parent); /* NOLINT(*.Malloc) */

    tree_deinit(&tree);
}

void request_trees_deinit(struct request_trees *trees)
{
    while (trees->count > 0)
        tree_deinit(&trees->slowest[--trees->count]);
    while (trees->by_parent)
        forget_oldest(trees);
}

struct request_trees request_trees_snapshot(const struct request_trees *trees)
{
    struct request_trees copy = {.count = trees->count};

    for (size_t i = 0; i < trees->count; i++)
        add_copies(&copy.slowest[i], &trees->slowest[i], 0);
    return copy;
}

static struct branches *find(const struct request_trees *trees, struct parent_key key)
{
    struct branches *branches = NULL;

    HASH_FIND(hh, trees->by_parent, &key, sizeof key, branches);
    return branches;
}

static struct request_tree *branches_of(struct request_trees *trees, struct parent_key key)
{
    struct branches *branches = find(trees, key);

    if (!branches) {
        if (HASH_COUNT(trees->by_parent) >= OPEN_PARENT_LIMIT)
            forget_oldest(trees);
        branches = xcalloc(1, sizeof(*branches));
        branches->parent = key;
        HASH_ADD(hh, trees->by_parent, parent, sizeof key, branches);
    }
    return &branches->tree;
}

static struct tree_line line_of(const struct event *exchange, bool folds)
{
    struct buffer label = {0};
    struct buffer where = {0};
    const char *outcome = name_of(&exchange_outcome_names, (int)exchange->outcome);

    request_label(&label, exchange, folds);
    request_server_label(&where, exchange);
    buffer_string(&label);
    buffer_string(&where);
    return (struct tree_line){
        .label = label.data,
        .where = where.data,
        .result = keep_text(
            exchange->status && exchange->outcome == OUTCOME_ANSWERED ? exchange->status : outcome),
        .count = 1,
        .began_us = period_ending(exchange->ts_us, exchange->dur_us).from_us,
        .dur_us = amount(exchange->dur_us),
        .id = amount(exchange->id),
    };
}

static bool is_same_text(const char *left, const char *right)
{
    return left && right && strcmp(left, right) == 0;
}

static void join(struct tree_line *run, const struct tree_line *line)
{
    run->count++;
    amount_add(&run->dur_us, line->dur_us);
    if (!is_same_text(run->result, line->result)) {
        free(run->result);
        run->result = NULL;
    }
}

/* Once a tree is full, the rest are counted on one last line. */
static void add_branch(struct request_tree *tree, const struct tree_line *line,
                       const struct request_tree *beneath)
{
    struct tree_line *last = tree->count > 0 ? &tree->lines[tree->count - 1] : NULL;
    char more[] = MORE_LABEL;

    if (last && last->depth == 0 &&
        (!last->where || (beneath->count == 0 && is_same_text(last->label, line->label) &&
                          is_same_text(last->where, line->where)))) {
        join(last, line);
    } else if (tree->count + 1 >= TREE_LINE_LIMIT) {
        add_copy(tree,
                 (struct tree_line){more, NULL, line->result, 0, 1, line->began_us, line->dur_us,
                                    line->id},
                 0);
    } else {
        add_copy(tree, *line, 0);
        if (tree->count + beneath->count < TREE_LINE_LIMIT)
            add_copies(tree, beneath, 1);
    }
}

static void offer(struct request_trees *trees, const struct event *exchange,
                  const struct request_tree *beneath)
{
    int64_t dur_us = amount(exchange->dur_us);

    if (trees->count == TREES_KEPT) {
        if (dur_us <= trees->slowest[TREES_KEPT - 1].lines->dur_us)
            return;
        tree_deinit(&trees->slowest[--trees->count]);
    }

    struct tree_line line = line_of(exchange, false);
    size_t at = trees->count++;
    for (; at > 0 && dur_us > trees->slowest[at - 1].lines->dur_us; at--)
        trees->slowest[at] = trees->slowest[at - 1];
    trees->slowest[at] = (struct request_tree){0};
    add_copy(&trees->slowest[at], line, 0);
    add_copies(&trees->slowest[at], beneath, 1);
    line_deinit(&line);
}

void request_trees_add(struct request_trees *trees, const struct event *exchange)
{
    bool is_named = EVENT_HAS(exchange, app_protocol);

    trees->has_names |= is_named;
    if (!trees->has_names)
        return;

    struct branches *own = find(trees, (struct parent_key){exchange->run, exchange->id});
    struct request_tree beneath = own ? take(trees, own) : (struct request_tree){0};
    if (exchange->parent != 0) {
        struct tree_line line = line_of(exchange, true);

        add_branch(branches_of(trees, (struct parent_key){exchange->run, exchange->parent}), &line,
                   &beneath);
        line_deinit(&line);
    }
    /* A server's exchange also stands alone, as its caller's may have been written already. */
    if ((is_named || beneath.count > 0) && exchange_has_latency(exchange) &&
        (exchange->parent == 0 || exchange->role == ROLE_SERVER))
        offer(trees, exchange, &beneath);
    tree_deinit(&beneath);
}

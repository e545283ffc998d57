#include "source/live/family.h"

#include <sys/prctl.h>
#include <unistd.h>

void family_init(struct family *family, const struct session *session)
{
    *family = (struct family){.session = session};
    if (!session->command || !session->config->follow_forks)
        return;
    proc_list_children(getpid(), &family->strangers);
    prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);
}

void family_deinit(struct family *family)
{
    id_list_deinit(&family->strangers);
}

void family_list_heads(const struct family *family, struct id_list *heads)
{
    struct id_list children = {0};

    proc_list_children(getpid(), &children);
    for (size_t i = 0; i < children.count; i++) {
        if (!id_list_has(&family->strangers, children.ids[i]))
            id_list_add(heads, children.ids[i]);
    }
    id_list_deinit(&children);
}

bool family_has_ended(const struct family *family)
{
    struct id_list heads = {0};

    if (!family->session->command_exited)
        return false;
    /* The kernel's list can skip a child while another is being reaped, so it is read twice. */
    for (int look = 0; look < 2 && family->session->config->follow_forks && heads.count == 0;
         look++)
        family_list_heads(family, &heads);

    bool ended = heads.count == 0;
    id_list_deinit(&heads);
    return ended;
}

#include "report/findings/finding.h"

static bool applies(const struct suspect *suspect, struct finding *finding)
{
    const struct symptoms *seen = suspect->symptoms;

    if (seen->late_handshakes == 0)
        return false;
    finding->cost_us = seen->late_handshake_us;
    FINDING_SAY(finding,
                "{late_handshakes} of {handshakes|handshake} had to send the SYN again, which "
                "added {avg_us} on average.",
                seen->late_handshakes, seen->handshakes,
                seen->late_handshake_us / seen->late_handshakes);
    return true;
}

const struct rule syn_retransmit_rule = {
    .kind = "syn-retransmit",
    .scopes = SCOPE_SERVER,
    .applies = applies,
    .advice = "On the server, see whether the accept queue overflows (nstat "
              "TcpExtListenOverflows). If not, look for loss or a firewall.",
    .caveat = "From the client, a full accept queue and a lost packet look the same.",
};

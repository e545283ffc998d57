#compdef tcptrace

local -a calls=(accept connect send recv close setup dns exchange %net accept4 sendto sendmsg sendmmsg write
    writev pwritev2 sendfile splice recvfrom recvmsg recvmmsg read readv preadv2 shutdown
    socket socketpair bind listen getsockopt setsockopt)
local rest='*::command:_normal'
local -i i

# Other words are traces after tcptrace's own -r, but not after a command's.
for (( i = 2; i < CURRENT; i++ )); do
    if [[ $words[i] =~ '^(-[f46cZvqbBmktTy]*r|--read|--compare)' ]]; then
        rest='*:trace:_files'
    elif [[ $words[i] != -* && ! $words[i-1] =~ '^(-[^-]*[pdePaAosi]|--[^=]+)$' ]]; then
        break
    fi
done

_arguments -s -S \
    \*{-p+,--attach=}'[attach to these processes]:pids:_sequence _pids' \
    '*--comm=[the processes with such a name]:glob:_process_names' \
    '*--cgroup=[the processes in a cgroup or unit]:path: ' \
    '*--container=[the processes in a container]:id: ' \
    '*--listener=[the processes that listen on a port]:port: ' \
    '--all[every process of this host or container]' \
    {-f,--follow-forks}'[child processes too]' \
    \*{-r+,--read=}'[read saved traces]:file:_files' \
    '--compare=[what changed between two saved traces]:file:_files' \
    {-d+,--duration=}'[stop recording after this time]:time: ' \
    \*{-e+,--trace=}'[only these calls]:set:{compset -P "trace="; compset -P "*,"; compadd -qS, -a calls}' \
    '*--lport=[only these local ports]:ports: ' \
    \*{-P+,--rport=}'[only these remote ports]:ports: ' \
    \*{-a+,--laddr=}'[only these local addresses]:addrs: ' \
    \*{-A+,--raddr=}'[only these remote addresses]:addrs: ' \
    {-4,--ipv4}'[only IPv4]' \
    {-6,--ipv6}'[only IPv6]' \
    '--since=[skip what came before]:when: ' \
    '--until=[skip what came after]:when: ' \
    {-o+,--output=}'[write to this file]:file:_files' \
    '--append[add to the output file]' \
    '--format=[output format]:format:(text json csv rtt html)' \
    {-c,--summary-only}'[only the report]' \
    '--no-summary[only the lines]' \
    {-Z,--failed-only}'[only the lines of what failed]' \
    '--slower=[only lines this slow]:time: ' \
    {-s+,--string-limit=}'[bytes of payload to show]:n: ' \
    {-v,--verbose}'[every TCP field on each line]' \
    {-q,--quiet}'[no notices]' \
    {-i+,--interval=}'[also the histogram, latency and findings of each interval]:time: ' \
    {-b,--byladdr}'[a histogram for each local address]' \
    {-B,--byraddr}'[a histogram for each remote address]' \
    '--by=[a histogram for each of these]:key:(laddr raddr lport rport host pid conn file comm cgroup container)' \
    {-m,--milliseconds}'[histograms in milliseconds]' \
    '--hist=[histogram layout]:layout:(bcc mm)' \
    '--top[a live full-screen view]' \
    '--metrics=[serve Prometheus metrics]:port: ' \
    '--flight=[write the recent past here on a trigger]:folder:_files -/' \
    '*--trigger=[when --flight writes a trace]:list:_sequence compadd - slower= failed finding SIGUSR1' \
    '--rotate=[start a new output file at this size]:size: ' \
    {-k,--stack-trace}'[the user stack under each line]' \
    '*--func=[time these functions]:pattern: ' \
    '--flow[show functions as a tree]' \
    '--requests[name each request: HTTP, gRPC, Redis, PostgreSQL and MySQL]' \
    '--tls[as --requests, and inside TLS too, for programs that use OpenSSL]' \
    '--resolver[time name lookups in libc]' \
    '--dns-port=[decode DNS on this port too]:port: ' \
    '--engine=[how to capture]:engine:(ptrace preload poll bpf auto)' \
    '--seccomp-bpf[stop on the selected calls alone]' \
    '--query=[how to read TCP state]:method:(auto getfd diag)' \
    '--poll-interval=[time between samples]:time: ' \
    {-t,--timestamps}'[always on]' \
    {-T,--syscall-times}'[always on]' \
    {-y,--decode-fds}'[always on]' \
    '--extension[always on]' \
    {-h,--help}'[show this help]' \
    {-V,--version}'[show the version]' \
    $rest

#!/bin/sh
# Records postgres.txt.zst: PostgreSQL in a guest, with faults that each query's text names.
#
#     tests/slow/record_postgres.sh OUTPUT
#
# Run it as root, as initdb must run as another user. It needs postgresql-15.
set -eu
bin=/usr/lib/postgresql/15/bin
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
chown nobody "$work"
(cd / && runuser -u nobody -- $bin/initdb -D "$work/db" -A trust --no-locale --no-sync \
    --wal-segsize=1 >/dev/null)
: >"$work/db/postgresql.conf"

# The server's own SDT probes. Their argument is the text of the query.
readelf -n $bin/postgres | awk '
    $1 == "Name:" { name = $2 }
    $1 == "Location:" { place = $2; sub(",", "", place) }
    $1 == "Arguments:" && name ~ /^query__(start|done)$/ {
        sub(/^8@/, "", $2); if ($2 !~ /%r[0-9]/) sub(/%r/, "%", $2)
        print "p:postgresql/" name " /usr/bin/postgres:" place " arg1=+0(" $2 "):string"
    }' >"$work/probes"

read='select sum(v) from stock where id < 250'
queries() { for _ in $(seq "$1"); do printf '%s\n' "/*$2*/$3;"; done; }
calm() { queries 20 typical "$read"; }
shell() { printf '\\! %s\n' "$*"; }
{
    calm
    queries 3 timer 'select pg_sleep(0.2)'
    calm
    queries 3 running 'select count(*) from generate_series(1, 20000)'
    calm
    queries 4 disk "insert into orders values ('x')"
    calm
    for _ in 1 2 3; do
        shell "psql -qh /tmp -U nobody postgres -f /tmp/hold.sql >/dev/null &" \
            'until [ -e /tmp/held ]; do sleep 0.05; done; rm /tmp/held'
        queries 1 lock "$read"
        shell sleep 0.1
    done
    calm
    shell 'echo 2000 100000 >/sys/fs/cgroup/db/cpu.max'
    queries 6 throttled "$read"
    shell 'hog 100'
    queries 6 throttled-busy "$read"
    shell 'killall cruncher; echo max >/sys/fs/cgroup/db/cpu.max; sleep 0.2'
    calm
    shell 'hog 4000'
    queries 6 preempted "$read"
    shell killall cruncher
    calm
} >"$work/load.sql"

cat >"$work/hold.sql" <<'END'
begin \; set local synchronous_commit = off \; lock table stock;
\! touch /tmp/held
/*holder*/select pg_sleep(0.6) \; commit;
END

cat >"$work/hog" <<'END'
#!/bin/sh
echo "$1" >/sys/fs/cgroup/batch/cpu.weight
sh -c 'echo 0 >/sys/fs/cgroup/batch/cgroup.procs; printf cruncher >/proc/self/comm
    while :; do :; done' &
END

cat >"$work/inside" <<'END'
set -eu
exec 3>&1 >&2
cd /tmp; chmod 1777 .; cp -r usr /; mv db/pg_wal /data; ln -s /data/pg_wal db; chown -R user db /data
chmod +x hog; cp hog /bin; mkdir -p /dev/shm; chmod 1777 /dev/shm; sync
cd /sys/fs/cgroup; echo +cpu >cgroup.subtree_control; mkdir db batch
mkdir -p /usr/lib/postgresql/15/lib; cd /tmp
su user -c 'postgres -D /tmp/db -k /tmp -h "" \
    -c jit=off -c autovacuum=off -c shared_buffers=16MB' >/tmp/log 2>&1 3>&- &
until psql -qh /tmp -U nobody postgres -c 'create table orders (line text);
    create table stock as select id, id % 7 as v from generate_series(1, 300) id;
    analyze; checkpoint' 2>/dev/null; do sleep 3; pidof postgres >/dev/null || { cat log; exit 1; }; done
sync; sleep 2
cd /sys/kernel/tracing; cat /tmp/probes >uprobe_events
echo 0 >tracing_on; echo mono >trace_clock; echo 16384 >buffer_size_kb; echo 1 >options/record-tgid
echo sched_switch sched_waking sched_process_fork sched_process_exec task:* irq:* raw_syscalls:* \
    hrtimer_expire_entry hrtimer_expire_exit block_rq_issue block_rq_complete \
    contention_begin contention_end cgroup_attach_task postgresql:* >set_event
echo 1 >tracing_on
head -1 /tmp/db/postmaster.pid >/sys/fs/cgroup/db/cgroup.procs
psql -qh /tmp -U nobody postgres -f /tmp/load.sql >/dev/null
echo 0 >tracing_on
cat trace >&3
END

tar cf "$work/all.tar" -C "$work" db probes load.sql hold.sql hog inside \
    -C / usr/share/postgresql/15/timezonesets
/usr/bin/python3 "$(dirname "$0")/../../scripts/guest.py" -k 6.1 --cpus 1 \
    -p $bin/postgres -p $bin/psql \
    --disk ,throttling.iops-write=4 -- sh -c "
    until ssh guest1 true; do sleep 1; done
    ssh guest1 tar x -C /tmp <$work/all.tar
    ssh guest1 sh /tmp/inside >$work/trace.txt"
zstd -q -19 -f "$work/trace.txt" -o "$1"

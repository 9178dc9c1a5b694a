# Runs in a guest. Prints how many ns each workload takes: alone, and while it is recorded.
cd /data || exit
for work in "calls 50000" "compute 100"; do
    echo "$work, alone: $(workload $work)"
    for options in "" "--without=markers" "--without=syscalls --without=markers" "--stacks"; do
        echo "$work, weft record $options: $(weft record -o cost $options -- workload $work 2>&1 | xargs)"
        rm -r cost
    done
done

#!/bin/bash
# Notes its start, waits at no cost until the series lets it go, and notes its end.
folder=/home/drawn
name=$SLURM_JOB_NAME${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}
mark() { echo "$name $*" >>$folder/marks; }

is_free() {
    local node
    [[ -e $folder/free/all || -e $folder/free/$name ]] && return
    for node in 1 2; do
        [[ -e $folder/free/node$node && $SLURM_JOB_NODELIST == *$node* ]] && return
    done
}

mark start
# Reading a pipe that stays empty is a sleep with no new process.
exec {silence}<> <(:)
until is_free; do
    if [[ $1 == srun ]] && ((SECONDS >= next)); then
        began=$EPOCHSECONDS
        said=$(srun --quiet true 2>&1) || mark srun-failed "$began" "${said//$'\n'/ }"
        next=$((SECONDS + 4))
    fi
    read -rt 0.5 -u "$silence"
done
mark end

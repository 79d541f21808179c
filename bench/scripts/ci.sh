#!/bin/sh
# Runs a CI job, either a regression gate or a timeline update, in a clone of any depth.
# It is installed as wgbench-ci.
set -eu
wgbench=${WGBENCH:-wgbench} output_directory=${WGBENCH_OUT:-wgbench-results} remote=${WGBENCH_REMOTE:-origin}

print_usage() {
    cat <<END
usage: wgbench-ci gate BRANCH [OPTION...]    fail if HEAD is worse than where it left BRANCH
       wgbench-ci record BRANCH [OPTION...]  add the new commits to the store, which BRANCH holds
The options go to \`wgbench compare\` or \`wgbench history\`, and the results go in $output_directory.
END
}

exit_with_error() {
    echo "wgbench-ci: $1" >&2
    exit 2
}

# Git also fetches the submodules' old commits, and fails if one no longer exists. That commit may
# not be needed, so the fetch is retried without submodules.
fetch_refs() {
    git fetch --quiet --no-tags "$@" || git fetch --quiet --no-tags --no-recurse-submodules "$@" || exit 2
}

is_shallow() {
    [ "$(git rev-parse --is-shallow-repository)" = true ]
}

# Runs a command in $output_directory, with the lines of standard input as further arguments.
run_on_paths() {
    (cd "$output_directory" && tr '\n' '\0' | xargs -0 -r "$@")
}

# The manifest lists the files in $output_directory that the next job may delete, as `CHECKSUM SIZE PATH`.
# `- - PATH` matches any content, so that the files of a killed job are listed too.
register_files() {
    run_on_paths cksum -- 2>/dev/null >>"$manifest_path" || true # a missing file needs no entry
}

register_pending_files() {
    printf -- '- - %s\n' "$@" >>"$manifest_path"
}

# A workspace may be reused. Deletes the files that are in the manifest and unmodified.
delete_previous_output() {
    [ -f "$manifest_path" ] || return 0
    # Release 0.3.0 left an empty manifest.
    [ -s "$manifest_path" ] || register_pending_files compare.csv compare.md compare.svg samples.csv causes.csv findings.csv \
        growth.csv growth.svg memory_growth.svg machine.csv report.html timeline.csv timeline.md
    cut -d ' ' -f 3- "$manifest_path" | run_on_paths cksum -- >"$scratch_directory/checksums" 2>/dev/null || true
    { sed -n '/^- - /p' "$manifest_path" && sed '/^- - /d' "$manifest_path" | grep -Fx -f "$scratch_directory/checksums"; } |
        cut -d ' ' -f 3- >"$scratch_directory/deletable"
    run_on_paths rm -f -- <"$scratch_directory/deletable" || exit 2
    sed -n 's|/[^/]*$||p' "$scratch_directory/deletable" | sort -ru | run_on_paths rmdir -p -- 2>/dev/null || true
    rm "$manifest_path"
}

require_absent_files() {
    for name; do
        [ ! -e "$output_directory/$name" ] ||
            exit_with_error "$output_directory/$name would be overwritten, and this script did not write its content; move it, or set WGBENCH_OUT"
    done
}

# Copies the gate's results to $output_directory. The originals stay, because the log names their paths.
# shellcheck disable=SC2317 # called by the EXIT trap
publish_gate_results() {
    (cd "$gate_directory" && find . -type f) | cut -c 3- | while IFS= read -r path; do
        echo "${gate_directory##*/}/$path"
        if [ -e "$output_directory/$path" ]; then
            echo "wgbench-ci: $output_directory/$path exists and was kept; this job's file is $gate_directory/$path" >&2
        elif mkdir -p "$(dirname "$output_directory/$path")" && cp -p "$gate_directory/$path" "$output_directory/$path"; then
            echo "$path"
        fi
    done | register_files
    rmdir "$gate_directory" 2>/dev/null || true
}

# shellcheck disable=SC2317 # called by the EXIT trap
finish_job() {
    { cat "$summary_path" 2>/dev/null || echo "wgbench could not do its work. The job's log says why."; } >>"${GITHUB_STEP_SUMMARY:-/dev/null}"
    [ -z "$gate_directory" ] || publish_gate_results
    if [ -s "$manifest_path" ]; then
        sed -n 's/^- - //p' "$manifest_path" >"$scratch_directory/pending"
        sed -i '/^- - /d' "$manifest_path"
        register_files <"$scratch_directory/pending"
    fi
    [ -s "$manifest_path" ] || rm -f "$manifest_path"
    rm -rf "$scratch_directory"
}

# Sets `status`, and copies wgbench's standard error to $scratch_directory/errors.
run_comparison() {
    {
        {
            status=0
            "$wgbench" compare --suite quick --base "$fetched_ref..." --new HEAD -o "$gate_directory" "$@" || status=$?
            echo "$status" >"$scratch_directory/status"
        } 2>&1 >&3 | tee "$scratch_directory/errors" >&2
    } 3>&1
    status=$(cat "$scratch_directory/status")
}

run_gate_job() {
    require_absent_files compare.csv compare.md samples.csv machine.csv report.html
    # wgbench needs an empty directory, and $output_directory may hold the user's files or unpushed records.
    gate_directory=$(mktemp -d "$output_directory/.gate-XXXXXX") && chmod a+rx "$gate_directory" || exit 2
    summary_path=$gate_directory/compare.md
    if is_shallow; then fetch_refs --depth=50 "$remote" "$refspec"; else fetch_refs "$remote" "$refspec"; fi
    # Deepen the clone until every commit of the pull request has its parents.
    for option in --deepen=50 --deepen=1000 --unshallow; do
        if ! is_shallow || [ -z "$(git rev-list --max-parents=0 "$fetched_ref..HEAD")" ]; then break; fi
        fetch_refs $option "$remote" "$refspec" "$(git rev-parse HEAD)"
    done
    git log --no-show-signature --format=%B "$fetched_ref..HEAD" >"$scratch_directory/messages" || exit 2
    # Git's trailer parser is not used, because it recognizes trailers only after a blank line.
    awk 'tolower($0) ~ /^wgbench-accept *:/ { sub(/^[^:]*:/, ""); sub(/\r$/, ""); print }' "$scratch_directory/messages" >"$scratch_directory/accepted"
    while read -r accepted_regression; do
        [ -z "$accepted_regression" ] || set -- --accept "$accepted_regression" "$@"
    done <"$scratch_directory/accepted"
    run_comparison "$@"
    # If the merge base does not build, the nearest ancestor that does may not be fetched yet.
    for option in --deepen=1000 --unshallow; do
        if [ "$status" != 2 ] || ! is_shallow || ! grep -q 'fetch more history' "$scratch_directory/errors"; then break; fi
        echo "wgbench-ci: fetching more history with $option" >&2
        fetch_refs $option "$remote" "$refspec" "$(git rev-parse HEAD)"
        run_comparison "$@"
    done
}

# Runs git on the store's files with a separate index, so that the checkout is not modified.
run_store_git() {
    GIT_INDEX_FILE=$scratch_directory/index git -c core.sparseCheckout=false --git-dir="$git_directory" --work-tree="$output_directory" -C "$output_directory" "$@"
}

# Lists the files of records in the store's index.
list_record_files() {
    run_store_git ls-files commits | grep -E '^commits/[0-9a-f]+-[0-9-]+/((machine|ratios|findings)\.csv|finding-[0-9]+\.[a-z]+)$' || true
}

# Call only while the index equals a commit of the remote branch, so that no unpushed record is listed.
register_pushed_records() {
    $is_user_store || list_record_files | register_files
}

# Copies the branch's records into the store, and sets `parent_commit`. Record paths are unique.
pull_store() {
    parent_commit='' remote_refs=$(git ls-remote "$remote" "refs/heads/$branch") || exit 2
    [ -n "$remote_refs" ] || return 0
    fetch_refs "$remote" "$refspec"
    parent_commit=$(git rev-parse "$fetched_ref")
    git cat-file -e "$parent_commit:timeline.csv" 2>/dev/null || exit_with_error "the branch $branch is not a store; name a new branch for it"
    run_store_git read-tree "$parent_commit"
    list_record_files | run_store_git checkout-index --force --stdin
    register_pushed_records
}

push_store() {
    run_store_git add --force --ignore-removal 'commits/*-*/*' timeline.csv machine.csv || exit 2
    if [ -n "$parent_commit" ] && run_store_git diff-index --cached --quiet "$parent_commit" -- commits timeline.csv; then return; fi
    commit=$(git -c user.name=wgbench -c user.email=wgbench@example.invalid commit-tree \
        ${parent_commit:+-p "$parent_commit"} -m "Measure up to $timeline_end" "$(run_store_git write-tree)") || exit 2
    git push --quiet "$remote" "$commit:refs/heads/$branch"
}

is_ancestor() {
    git merge-base --is-ancestor "$1" "$2" 2>/dev/null
}

is_on_remote_branch() {
    [ -n "$(git for-each-ref --count=1 --contains "$1" refs/wgbench-ci 2>/dev/null)" ]
}

# Sets `timeline_end` to HEAD, or to the stored timeline's last commit if this job is outdated: that
# commit is still on a branch, and HEAD is its ancestor or was removed by a force push.
select_timeline_end() {
    timeline_end=$head_commit
    [ -n "$parent_commit" ] || return 0
    stored_end=$(git cat-file blob "$parent_commit:timeline.csv" | sed -n '$s/^[0-9]*,\([0-9a-f]*\),.*/\1/p')
    if [ -z "$stored_end" ] || is_ancestor "$stored_end" "$head_commit"; then return; fi
    # If $remote holds only the store, origin has the sources.
    for source_remote in $(git remote | grep -Fx -e origin -e "$remote"); do
        fetch_refs --prune --no-recurse-submodules "$source_remote" "+refs/heads/*:refs/wgbench-ci/$source_remote/*"
    done
    if is_on_remote_branch "$stored_end" && { is_ancestor "$head_commit" "$stored_end" || ! is_on_remote_branch "$head_commit"; }; then
        timeline_end=$stored_end
        echo "wgbench-ci: a later job has already recorded $stored_end, so the timeline still ends there" >&2
    fi
}

# Updates the store up to `timeline_end`, which replaces the end of a range among the arguments.
update_store() {
    if [ "$timeline_end" != "$head_commit" ]; then
        range_start=$head_commit
        for argument; do
            shift
            if [ "${argument%%..*}" != "$argument" ] && git cat-file -e "${argument%%..*}^{commit}" 2>/dev/null; then
                range_start=${argument%%..*}
            else
                set -- "$@" "$argument"
            fi
        done
        set -- "$range_start..$timeline_end" "$@"
    fi
    rm -f "$summary_path" # so that a stale summary is not mistaken for this update's
    status=0
    "$wgbench" history --store "$output_directory" "$@" || status=$?
    [ -f "$summary_path" ] || exit 2
}

# Sets `is_user_store` if $output_directory still holds a store after our own files were deleted.
# The user created such a store, so its files are never registered for deletion.
prepare_store() {
    is_user_store=true
    if [ ! -f "$output_directory/timeline.csv" ] || [ ! -d "$output_directory/commits" ]; then
        is_user_store=false
        require_absent_files timeline.csv timeline.md machine.csv report.html
        register_pending_files timeline.csv timeline.md machine.csv report.html
    fi
    mkdir -p "$output_directory/commits" || exit 2
    unpushed_branch=$(cat "$unpushed_marker" 2>/dev/null) || unpushed_branch=$branch
    [ "$unpushed_branch" = "$branch" ] || [ -z "$(find "$output_directory/commits" -name ratios.csv)" ] ||
        exit_with_error "$output_directory/commits has unpushed records for the branch $unpushed_branch; record to that branch first, or set WGBENCH_OUT, or delete $unpushed_marker to push them to $branch"
}

# If another job pushes first, its records are merged and the push is retried. Such a failure does not
# count towards the limit, since any number of jobs may run at once.
run_record_job() {
    git_directory=$(git rev-parse --absolute-git-dir) head_commit=$(git rev-parse HEAD) failure_count=0
    ! is_shallow || fetch_refs --unshallow "$remote" "$head_commit"
    prepare_store
    pull_store
    echo "$branch" >"$unpushed_marker"
    summary_path=$output_directory/timeline.md
    while [ "$failure_count" -lt 5 ]; do
        select_timeline_end
        update_store "$@"
        if push_store; then
            register_pushed_records
            rm "$unpushed_marker"
            return
        fi
        previous_parent=$parent_commit
        pull_store
        [ "$parent_commit" != "$previous_parent" ] || failure_count=$((failure_count + 1))
    done
    exit_with_error "could not push the branch $branch to $remote; the job's token needs write access to the repository. The records stay in $output_directory/commits"
}

case ${1:-}:${2:+named} in
gate:named | record:named) ;;
--help:*) print_usage && exit ;;
*) print_usage >&2 && exit 2 ;;
esac
job=$1 branch=$2 status=0 summary_path='' gate_directory=''
# A plain fetch in a single-branch clone would create no ref for the branch.
fetched_ref=refs/remotes/$remote/$branch refspec=+refs/heads/$branch:refs/remotes/$remote/$branch
shift 2
# Git ignores the default directory if this script creates it.
if [ -z "${WGBENCH_OUT:-}" ] && mkdir "$output_directory" 2>/dev/null; then
    echo '*' >"$output_directory/.gitignore"
fi
mkdir -p "$output_directory" && output_directory=$(cd "$output_directory" && pwd -P) && scratch_directory=$(mktemp -d) || exit 2
manifest_path=$output_directory/.wgbench-ci unpushed_marker=$output_directory/.unpushed-branch
trap finish_job EXIT
trap 'exit 2' HUP INT TERM
delete_previous_output
if [ "$job" = gate ]; then run_gate_job "$@"; else run_record_job "$@"; fi
exit "$status"

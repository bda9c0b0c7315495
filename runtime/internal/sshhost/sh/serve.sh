# The kept root shell. It reads one line at a time and gives each request a job
# in a session of its own, so it goes on listening while the job runs.
# It is given $hello, a marker; $beat, in seconds; and $operations, the job's script.

PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
LC_ALL=C
HOME=/root
export PATH LC_ALL HOME
umask 022
cd /

refuse() {
	echo "$1" >&2
	exit 1
}

# members lists the live processes of the job's session.
members() {
	grep -slE "^[0-9]+ \(.*\) [^Z] [0-9]+ [0-9]+ $job " /proc/[0-9]*/stat | cut -d/ -f3
}

# settle waits out a job that has replied. URG tells its relays to let go of the
# connection; a daemon that the job left behind ignores it.
settle() {
	[ -n "$job" ] || return 0
	kill -URG "-$job"
	wait "$job"
	job=
} 2>/dev/null

# stop ends a job that has not replied, and all that it started.
stop() {
	if [ -s "$dir/request" ]; then
		kill -TERM "$job" $(members)
		tries=40
		while left=$(members) && [ -n "$left" ] && [ $((tries -= 1)) -gt 0 ]; do
			[ $tries -gt 20 ] || kill -KILL $left
			sleep 0.1
		done
		: >"$dir/request"
	fi
	settle
} 2>/dev/null

# abort STATUS stops the job and ends the reply in its place.
abort() {
	stop
	echo "$marker>$1"
	echo "$marker>$1" >&2
}

# died reports whether the job was killed before it could reply.
died() {
	[ -s "$dir/request" ] && ! grep -qs ') [^Z] ' "/proc/$job/stat" && [ -s "$dir/request" ]
}

# watch ends this shell after four missed beats; a request counts as one. sshd may take hours
# to notice a client that vanished, and until then its command would run and hold the lock.
watch() {
	trap 'kill $!; exit' TERM
	missed=0
	while [ $missed -lt 4 ]; do
		: >"$dir/beat"
		sleep "$beat" &
		wait $!
		kill -0 $$ || exit
		if [ -s "$dir/beat" ]; then missed=0; else missed=$((missed + 1)); fi
	done
	kill $$
}

serve() {
	for program in setsid flock sha256sum mktemp; do
		command -v $program >/dev/null || refuse "$program is missing; install util-linux and coreutils"
	done
	[ "$(command -v printf)" = printf ] || refuse "/bin/sh has no built-in printf, so ps would show secrets"
	mkdir -p -m 700 /run/kpssh && dir=$(mktemp -d /run/kpssh/shell.XXXXXX) &&
		printf '%s\n' "$operations" >"$dir/operations" || refuse "make room in /run"

	job=
	watch </dev/null >/dev/null 2>&1 &
	watcher=$!
	trap 'stop; kill $watcher 2>/dev/null; wait $watcher; rm -rf "$dir"' EXIT
	trap exit HUP INT PIPE TERM
	exec 9>>/run/kpssh/lock

	sftp=
	for path in /usr/lib/openssh /usr/libexec/openssh /usr/lib/ssh /usr/libexec/ssh /usr/libexec /usr/lib; do
		[ -x $path/sftp-server ] && sftp=$path/sftp-server && break
	done
	echo "$hello$dir $sftp" >&2

	# A line cut short by a lost connection fails the read, and never runs.
	while IFS= read -r line; do
		case $line in
		beat)
			echo >"$dir/beat"
			if died; then abort 137; fi
			;;
		unlock)
			settle
			exec 9>&- 9>>/run/kpssh/lock
			;;
		stop) abort 143 ;;
		*)
			echo >"$dir/beat"
			settle
			printf 'perform %s\n' "$line" >"$dir/request" || refuse "make room in /run"
			marker=${line%% *}
			printf '%s<' "$marker"
			printf '%s<' "$marker" >&2
			setsid /bin/sh "$dir/operations" </dev/null &
			job=$!
			;;
		esac
	done
}

serve; exit

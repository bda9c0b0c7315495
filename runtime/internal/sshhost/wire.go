package sshhost

import (
	"bufio"
	"crypto/rand"
	"errors"
	"strings"
)

// A request asks the kept shell for one operation, a function op_NAME in sh/.
// It travels as one line,
//
//	MARKER 'LOCK' NAME 'ARGUMENT'...
//
// and its reply on each of standard output and standard error is
//
//	MARKER<TEXT MARKER>STATUS
//
// without the space. The marker is random, so TEXT needs no escaping, and
// whatever lies between replies is skipped. The other lines that the shell
// takes are beat, unlock and stop.
//
// LOCK is [noLock], [anyMachine], or an identity for sh/identity.sh to check.
type request struct {
	name    string
	args    []string
	changes bool // it needs the host's lock
}

// A lock says whether a request takes the host's lock, and on which machine.
type lock string

const (
	noLock     lock = "-"
	anyMachine lock = "lock"
)

// A status ends a reply. It is an exit status, or a word.
type status string

const (
	statusOK       status = "0"
	statusNo       status = "100" // the answer is no, or nothing changed
	statusMissing  status = "101"
	statusOutside  status = "102"
	statusPending  status = "103" // what was waited for has not come
	statusBusy     status = "busy"
	statusStranger status = "stranger"
)

type reply struct {
	status   status
	out, err string
}

// failure returns nil if the operation succeeded, and else what the host said.
func (r reply) failure() error {
	if r.status == statusOK || r.status == statusNo {
		return nil
	}
	if said := oneLine(r.err); said != "" {
		return errors.New(said)
	}
	return errors.New("exit status " + string(r.status))
}

func newMarker() string { return rand.Text() }

// write leaves its errors in w.
func (r request) write(w *bufio.Writer, marker string, take lock) {
	quote := func(word string) {
		_, _ = w.WriteString(" '")
		_, _ = quoter.WriteString(w, word)
		_ = w.WriteByte('\'')
	}
	_, _ = w.WriteString(marker)
	quote(string(take))
	_, _ = w.WriteString(" " + r.name)
	for _, arg := range r.args {
		quote(arg)
	}
	_ = w.WriteByte('\n')
}

var (
	// quoter keeps a word on one line; the quoting of mvdan.cc/sh refuses
	// newlines and control characters for a POSIX shell.
	quoter = strings.NewReplacer(`'`, `'\''`, "\n", `'"$nl"'`)
	// escaper lets any bytes pass through a shell variable to printf's %b.
	escaper = strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\x00", `\0000`)
)

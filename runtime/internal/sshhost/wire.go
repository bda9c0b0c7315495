package sshhost

import (
	"crypto/rand"
	"errors"
	"strings"
)

// A request asks the kept shell for one operation, a function op_NAME in sh/.
// It travels as one line,
//
//	MARKER lock|- NAME 'ARGUMENT'...
//
// and its reply on each of standard output and standard error is
//
//	MARKER<TEXT MARKER>STATUS
//
// without the space. The marker is random, so TEXT needs no escaping, and
// whatever lies between replies is skipped. The other lines that the shell
// takes are beat, unlock and stop.
type request struct {
	name    string
	args    []string
	changes bool // it needs the host's lock
}

// A status ends a reply. It is an exit status, or the word busy.
type status string

const (
	statusOK      status = "0"
	statusNo      status = "100" // the answer is no, or nothing changed
	statusMissing status = "101"
	statusOutside status = "102"
	statusPending status = "103" // what was waited for has not come
	statusBusy    status = "busy"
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

func (r request) line(marker string, lock bool) string {
	words := []string{marker, "-", r.name}
	if lock {
		words[1] = "lock"
	}
	for _, arg := range r.args {
		words = append(words, "'"+quoter.Replace(arg)+"'")
	}
	return strings.Join(words, " ") + "\n"
}

var (
	// quoter keeps a word on one line; the quoting of mvdan.cc/sh refuses
	// newlines and control characters for a POSIX shell.
	quoter = strings.NewReplacer(`'`, `'\''`, "\n", `'"$nl"'`)
	// escaper lets any bytes pass through a shell variable to printf's %b.
	escaper = strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\x00", `\0000`)
)

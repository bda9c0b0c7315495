package shell

import (
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// redirected runs body with redirections in force. If one fails, body does not run.
func (sh *shell) redirected(redirects []*syntax.Redirect, body func() error) error {
	if len(redirects) == 0 {
		return body()
	}
	outer := sh.fds
	defer func() {
		if !sh.keepFDs {
			sh.fds = outer
		}
		sh.keepFDs = false
	}()
	for _, redirect := range redirects {
		if ok, err := sh.redirect(redirect); !ok || err != nil {
			return sh.check(err)
		}
	}
	return body()
}

func (sh *shell) redirect(r *syntax.Redirect) (ok bool, err error) {
	reads := r.Op == syntax.RdrIn || r.Op == syntax.DplIn || r.Op == syntax.Hdoc || r.Op == syntax.DashHdoc || r.Op == syntax.WordHdoc
	fd := statusOf(reads) // 0 for input, else 1
	if r.N != nil {
		if fd, err = strconv.Atoi(r.N.Value); err != nil || fd >= len(sh.fds) {
			return false, sh.abort("bad file descriptor %s", r.N.Value)
		}
	}
	if r.Op == syntax.Hdoc || r.Op == syntax.DashHdoc {
		text, err := sh.hereDocument(r)
		sh.fds[fd] = descriptor{in: &Input{Text: text}}
		return true, err
	}
	target, err := sh.expand(expand.Literal, r.Word)
	if err != nil {
		return false, err
	}
	switch r.Op {
	case syntax.WordHdoc:
		sh.fds[fd], ok = descriptor{in: &Input{Text: target + "\n"}}, true
	case syntax.DplIn, syntax.DplOut:
		sh.fds[fd], ok = sh.duplicate(target)
	case syntax.RdrIn:
		sh.fds[fd], ok = sh.openToRead(target)
	case syntax.RdrAll, syntax.AppAll:
		sh.fds[1], ok = sh.openToWrite(target, r.Op == syntax.AppAll)
		sh.fds[2] = sh.fds[1]
	default:
		sh.fds[fd], ok = sh.openToWrite(target, r.Op == syntax.AppOut || r.Op == syntax.RdrInOut)
	}
	if !ok {
		sh.complain("cannot open %s", target)
	}
	return ok, nil
}

func (sh *shell) duplicate(number string) (descriptor, bool) {
	if n, err := strconv.Atoi(number); err == nil && n >= 0 && n < len(sh.fds) {
		return sh.fds[n], true
	}
	return descriptor{}, number == "-"
}

func (sh *shell) openToRead(name string) (descriptor, bool) {
	if name == "/dev/stdin" {
		return sh.fds[0], true
	}
	text, ok := sh.sys.Read(sh.absolute(name))
	return descriptor{in: &Input{Text: text}}, ok
}

func (sh *shell) openToWrite(name string, extend bool) (descriptor, bool) {
	switch name {
	case "/dev/null":
		return descriptor{}, true
	case "/dev/stdout":
		return sh.fds[1], true
	case "/dev/stderr":
		return sh.fds[2], true
	}
	path := sh.absolute(name)
	return descriptor{out: appender{sh.sys, path}}, sh.sys.Write(path, "", extend)
}

func (sh *shell) hereDocument(r *syntax.Redirect) (text string, err error) {
	switch delimiter := r.Word.Lit(); {
	case r.Hdoc == nil:
	case delimiter == "" || strings.Contains(delimiter, `\`): // quoted
		text, _ = literal(r.Hdoc.Parts)
	default:
		text, err = sh.expand(expand.Document, r.Hdoc)
	}
	if r.Op == syntax.DashHdoc {
		var stripped strings.Builder
		for line := range strings.Lines(text) {
			stripped.WriteString(strings.TrimLeft(line, "\t"))
		}
		text = stripped.String()
	}
	return text, err
}

package sshhost

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/kpssh/karpenter-provider-ssh/runtime/internal/op"
)

func checkPaths(paths ...string) error {
	for _, p := range paths {
		if !path.IsAbs(p) {
			return fmt.Errorf("%q is not an absolute path", p)
		}
		if strings.ContainsRune(p, 0) {
			return errNUL
		}
	}
	return nil
}

func (h *Host) exists(ctx context.Context, path string) (op.Result, error) {
	if err := checkPaths(path); err != nil {
		return op.Result{}, err
	}
	answer, err := h.ask(ctx, request{name: "exists", args: []string{path}}, 0)
	if err != nil {
		return op.Result{}, err
	}
	return op.Result{True: answer.status == statusOK}, answer.failure()
}

func (h *Host) read(ctx context.Context, path string) (op.Result, error) {
	if err := checkPaths(path); err != nil {
		return op.Result{}, err
	}
	answer, err := h.ask(ctx, request{name: "read", args: []string{strconv.Itoa(op.MaxOutput + 1), path}}, 0)
	if err != nil {
		return op.Result{}, err
	}
	if answer.status == statusMissing {
		return op.Result{}, fs.ErrNotExist
	}
	return op.Result{Text: answer.out}, answer.failure()
}

// words returns a target as the scripts take it: the path, then its trees.
func words(t op.Target) ([]string, error) {
	// With a final slash, a link would stand for what it names.
	all := append([]string{"/" + strings.Trim(t.Path, "/")}, t.Within...)
	return all, errors.Join(checkPaths(t.Path), checkPaths(t.Within...))
}

// outcome reads the reply to a change of t.
func outcome(t op.Target, answer reply) (op.Result, error) {
	if answer.status == statusOutside {
		return op.Result{}, &op.OutsideError{Path: t.Path, Resolved: answer.out}
	}
	return op.Result{True: answer.status == statusOK}, answer.failure()
}

func (h *Host) change(ctx context.Context, name string, t op.Target) (op.Result, error) {
	paths, err := words(t)
	if err != nil {
		return op.Result{}, err
	}
	answer, err := h.ask(ctx, request{name, paths, true}, 0)
	if err != nil {
		return op.Result{}, err
	}
	_, err = outcome(t, answer)
	return op.Result{}, err
}

// octal returns a mode as stat prints it. It takes the special bits in Go's
// spelling and in chmod's.
func octal(mode fs.FileMode) string {
	bits := mode & 0o7777
	for flag, bit := range map[fs.FileMode]fs.FileMode{fs.ModeSetuid: 0o4000, fs.ModeSetgid: 0o2000, fs.ModeSticky: 0o1000} {
		if mode&flag != 0 {
			bits |= bit
		}
	}
	return strconv.FormatUint(uint64(bits), 8)
}

func (h *Host) write(ctx context.Context, o op.Write) (op.Result, error) {
	paths, err := words(o.Target)
	if err != nil {
		return op.Result{}, err
	}
	sum := fmt.Sprintf("%x", sha256.Sum256([]byte(o.Content)))
	mode := octal(o.Mode)
	if o.KeepMode {
		mode = "own-" + mode
	}
	with := func(name, content string) request {
		return request{name, append([]string{sum, mode, content}, paths...), true}
	}
	var answer reply
	err = h.use(ctx, false, func(s *shell) (err error) {
		if len(o.Content) > maxInline && s.openSpool(ctx, h.hop.config) {
			answer, err = s.place(ctx, with("place", strconv.Itoa(len(o.Content))), o.Content)
			if err != nil || answer.status != statusPending {
				return err
			}
		}
		answer, err = s.ask(ctx, with("write", escaper.Replace(o.Content)))
		return err
	})
	if err != nil {
		return op.Result{}, err
	}
	return outcome(o.Target, answer)
}

// unquotable escapes what would end or alter a quoted value in curl's config.
var unquotable = strings.NewReplacer(`"`, "%22", `\`, "%5C", " ", "%20")

func (h *Host) download(ctx context.Context, o op.Download) (op.Result, error) {
	source, err := url.Parse(o.URL)
	if err != nil || source.Scheme == "" {
		return op.Result{}, errors.New("the URL is malformed; it should look like https://example.com/file")
	}
	paths, badPath := words(o.Target)
	env, badEnv := assignments(o.Env)
	if err := errors.Join(badPath, badEnv); err != nil {
		return op.Result{}, err
	}
	args := slices.Concat([]string{strings.ToLower(o.SHA256), octal(o.Mode), unquotable.Replace(o.URL)}, paths, []string{"--"}, env)
	answer, err := h.ask(ctx, request{"download", args, true}, 0)
	if err != nil {
		return op.Result{}, err
	}
	// wget repeats the URL in its messages.
	for _, private := range []string{source.User.String(), source.RawQuery} {
		if private != "" {
			answer.err = strings.ReplaceAll(answer.err, private, "***")
		}
	}
	return outcome(o.Target, answer)
}

package sshhost

import (
	"bytes"
	"io"
	"slices"
	"strings"

	"github.com/kpssh/karpenter-provider-ssh/runtime/internal/op"
)

// A stream is one output of a remote program. It holds no buffer while idle.
type stream struct {
	from io.Reader
	rest []byte
}

// until copies to w what comes before the first of marks, and returns that mark.
func (s *stream) until(w io.Writer, marks ...string) (string, error) {
	const longestMark = 64
	for room := 128; ; room = min(4*room, 32<<10) { // Most replies are a word or two.
		for _, mark := range marks {
			if before, after, found := bytes.Cut(s.rest, []byte(mark)); found {
				_, err := w.Write(before)
				s.rest = append([]byte(nil), after...)
				return mark, err
			}
		}
		if n := len(s.rest) - longestMark; n > 0 {
			if _, err := w.Write(s.rest[:n]); err != nil {
				return "", err
			}
			s.rest = slices.Delete(s.rest, 0, n)
		}
		s.rest = slices.Grow(s.rest, room)
		n, err := s.from.Read(s.rest[len(s.rest):cap(s.rest)])
		s.rest = s.rest[:len(s.rest)+n]
		if n == 0 && err != nil {
			_, _ = w.Write(s.rest) // last words, for the caller's message
			s.rest = nil
			return "", err
		}
	}
}

// restOfLine reads up to the next newline.
func (s *stream) restOfLine() (string, error) {
	var line capped
	_, err := s.until(&line, "\n")
	return line.String(), err
}

// frame copies one reply's text to w, and returns its status.
func (s *stream) frame(w io.Writer, marker string) (status, error) {
	if _, err := s.until(io.Discard, marker+"<"); err != nil {
		return "", err
	}
	if _, err := s.until(w, marker+">"); err != nil {
		return "", err
	}
	word, err := s.restOfLine()
	return status(word), err
}

// capped keeps up to op.MaxOutput bytes. Beyond that it discards, and calls over.
type capped struct {
	strings.Builder
	over func()
}

func (c *capped) Write(p []byte) (int, error) {
	room := op.MaxOutput - c.Len()
	if len(p) > room && c.over != nil {
		c.over()
	}
	c.Builder.Write(p[:min(len(p), room)])
	return len(p), nil
}

package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
)

// A screen is what a stream can show. Its size is zero unless it is a terminal.
type screen struct {
	width, height int
	colour        bool
}

func screenOf(w io.Writer) screen {
	file, ok := w.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" || !term.IsTerminal(int(file.Fd())) {
		return screen{}
	}
	width, height, err := term.GetSize(int(file.Fd()))
	if err != nil || width == 0 {
		width, height = 80, 24
	}
	return screen{width, height, os.Getenv("NO_COLOR") == ""}
}

// An ink is a terminal's code for a colour. The zero value is none.
type ink string

const (
	inkRed    ink = "31"
	inkGreen  ink = "32"
	inkYellow ink = "33"
)

func (s screen) paint(i ink, text string) string {
	if !s.colour || i == "" {
		return text
	}
	return "\x1b[" + string(i) + "m" + text + "\x1b[0m"
}

// flatten makes one line of text that came from a host or a profile, and that must not steer the terminal.
func flatten(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}

func ellipsize(text string, width int) string {
	if runes := []rune(text); len(runes) > width {
		return string(runes[:width-1]) + "…"
	}
	return text
}

// A cell is one entry of a table.
type cell struct {
	text string
	ink  ink
}

// table lines up rows. With fit, it cuts the last column to a terminal's width.
func (s screen) table(rows [][]cell, fit bool) []string {
	const gap, leastRoom = 2, 20
	widths := map[int]int{}
	for _, row := range rows {
		for i, c := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(c.text)+gap)
		}
	}
	var lines []string
	for _, row := range rows {
		var line strings.Builder
		room, last := s.width, row[len(row)-1]
		for i, c := range row[:len(row)-1] {
			line.WriteString(s.paint(c.ink, c.text) + strings.Repeat(" ", widths[i]-utf8.RuneCountInString(c.text)))
			room -= widths[i]
		}
		if fit && s.width > 0 {
			last.text = ellipsize(last.text, max(room, leastRoom))
		}
		lines = append(lines, strings.TrimRight(line.String()+s.paint(last.ink, last.text), " "))
	}
	return lines
}

func writeLines(w io.Writer, lines []string) error {
	_, err := fmt.Fprintln(w, strings.Join(lines, "\n"))
	return err
}

func newTable(w io.Writer) *tabwriter.Writer { return tabwriter.NewWriter(w, 0, 0, 2, ' ', 0) }

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

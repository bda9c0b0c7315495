package sshhost

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/kpssh/karpenter-provider-ssh/runtime/internal/op"
	"github.com/kpssh/karpenter-provider-ssh/sdk/profile"
)

// sections holds what sh/inspect.sh printed, by heading.
type sections map[string]string

func parseSections(text string) sections {
	all := sections{}
	for section := range strings.SplitSeq(text, "\x00") {
		name, body, _ := strings.Cut(section, "\n")
		// A copy, so that a fact that is kept does not keep the whole reply.
		all[name] = strings.Clone(strings.TrimSpace(body))
	}
	return all
}

// field returns the nth word of text, or "".
func field(text string, n int) string {
	for word := range strings.FieldsSeq(text) {
		if n--; n < 0 {
			return word
		}
	}
	return ""
}

// kibibytes returns a count of KiB in bytes, or 0.
func kibibytes(count string) int64 {
	n, _ := strconv.ParseInt(count, 10, 64)
	return n << 10
}

// goArch has the machines whose name in uname is not Go's.
var goArch = map[string]string{
	"x86_64": "amd64", "aarch64": "arm64", "armv6l": "arm", "armv7l": "arm", "armv8l": "arm",
	"i386": "386", "i686": "386", "loongarch64": "loong64",
}

func (s sections) facts() map[profile.Fact]string {
	release := map[string]string{}
	for line := range strings.Lines(s["os-release"]) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		release[name] = strings.Trim(value, `"'`)
	}
	machine := field(s["uname"], 2)
	return map[profile.Fact]string{
		profile.OS:             cmp.Or(release["ID"], "linux"),
		profile.OSVersion:      release["VERSION_ID"],
		profile.Hostname:       field(s["uname"], 0),
		profile.Kernel:         field(s["uname"], 1),
		profile.Arch:           cmp.Or(goArch[machine], machine),
		profile.CPUs:           s["cpus"],
		profile.Memory:         strconv.FormatInt(kibibytes(field(s["memory"], 1)), 10),
		profile.Cgroup:         s["cgroup"],
		profile.PackageManager: s["package-manager"],
	}
}

func (h *Host) fact(ctx context.Context, name profile.Fact) (result op.Result, err error) {
	err = h.use(ctx, true, func(s *shell) error {
		if s.facts == nil {
			answer, err := s.ask(ctx, request{name: "facts"})
			if err = cmp.Or(err, answer.failure()); err != nil {
				return err
			}
			s.facts = parseSections(answer.out).facts()
		}
		var known bool
		if result.Text, known = s.facts[name]; !known {
			return fmt.Errorf("there is no fact %q", name)
		}
		return nil
	})
	return result, err
}

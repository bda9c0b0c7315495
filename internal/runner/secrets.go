package runner

import (
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
)

// shortestSecret is the length from which a text is unlikely to turn up by chance.
const shortestSecret = 8

func (b *bench) judgeSecrets(ctx context.Context) error {
	var texts []string
	for _, secret := range b.secrets {
		// Of a key in PEM, the first lines are the same in every key.
		lines := slices.DeleteFunc(strings.Split(secret, "\n"), func(line string) bool {
			return len(line) < shortestSecret || strings.HasPrefix(line, "-----")
		})
		if len(lines) > 0 {
			whole := base64.RawStdEncoding.EncodeToString([]byte(secret[:len(secret)/3*3]))
			texts = append(texts, lines[len(lines)/2], whole)
		}
	}
	if len(texts) == 0 {
		return nil
	}
	found, err := b.machine.Feed(ctx, strings.Join(texts, "\n")+"\n", "sh", "-c", secretsScript, "secrets", beganMark)
	if err != nil {
		return fmt.Errorf("searching the host for secrets: %w", err)
	}
	for line := range strings.Lines(found) {
		switch kind, name, _ := strings.Cut(strings.TrimSpace(line), " "); kind {
		case "file":
			b.faultf(noRule, "a secret is in %s, which every user can read; write it with mode = 0o600", name)
		case "process":
			b.faultf(noRule, "a secret is in the command line of %s, which ps shows; pass it by a file or the environment", name)
		default:
			b.faultf(noRule, "a secret is in the journal; keep the program from printing it")
		}
	}
	return b.verdict()
}

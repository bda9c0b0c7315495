package sim

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kpssh/karpenter-provider-ssh/runtime/internal/document"
	"github.com/kpssh/karpenter-provider-ssh/runtime/internal/explore"
	"github.com/kpssh/karpenter-provider-ssh/runtime/internal/shell"
)

// Invented is the text that an unknown command prints, when it prints something.
const Invented = "some-output"

// harmless programs are not simulated, but are known to leave units as they are.
var harmless = setOf(`awk blkid chattr chronyc cmp conntrack crictl ctr curl df diff dig dmesg docker du egrep fgrep findmnt free fuser
	getenforce getent gpg groupadd gzip ifconfig ip ip6tables ip6tables-restore ip6tables-save ipset iptables iptables-restore
	iptables-save ipvsadm journalctl jq killall kill kubectl logger lsblk lsmod lsof md5sum modprobe mount mountpoint nc nerdctl
	netstat nft nproc nslookup openssl pgrep pidof ping pkill podman ps restorecon rmmod runc setenforce sha256sum sha512sum ss
	swapoff swapon sysctl tar tc timedatectl udevadm umount unzip update-ca-certificates update-ca-trust useradd wget`)

// hints returns the texts that the running code would tell apart.
func (h *Host) hints() []string {
	if h.site.Expected == nil {
		return h.expected
	}
	return slices.Concat(h.expected, h.site.Expected())
}

// unknown ends a command in a way that is left open.
func (p *process) unknown() int {
	if p.host.path == nil {
		return 0
	}
	p.print(shell.Unknown)
	fmt.Fprint(p.Stderr, shell.Unknown)
	return shell.Unsettled
}

// settle gives an unknown command each status that could matter.
func (h *Host) settle() int {
	statuses := []int{0, 1}
	for _, hint := range h.hints() {
		if n, err := strconv.Atoi(hint); err == nil && n > 1 && n < 256 && !slices.Contains(statuses, n) {
			statuses = append(statuses, n)
		}
	}
	status := statuses[h.path.Choose(explore.Answer, len(statuses))]
	if status != 0 {
		h.doubt = true
		h.Note(fmt.Sprint("suppose that it exits with ", status))
	}
	return status
}

// reveal settles the unknown parts of text, which is in the given format if any.
func (h *Host) reveal(text string, format document.Format) string {
	if !strings.Contains(text, shell.Unknown) {
		return text
	}
	answers := []string{"", Invented}
	if format != "" {
		answers[1], _ = format.Encode(map[string]string{Invented: Invented}) // strings always encode
	}
	for _, hint := range h.hints() {
		if !slices.Contains(answers, hint) {
			answers = append(answers, hint)
		}
	}
	answer := answers[h.path.Choose(explore.Answer, len(answers))]
	h.doubt = true
	h.Note(fmt.Sprintf("suppose that it reads %.60q", answer))
	before, after, _ := strings.Cut(text, shell.Unknown)
	return before + answer + strings.ReplaceAll(after, shell.Unknown, "")
}

// readRevealed reads a file for the profile, which gets the same answer next time.
func (h *Host) readRevealed(name string) (string, error) {
	text, err := h.read(name)
	if revealed := h.reveal(text, document.FormatOf(name)); revealed != text {
		if text = revealed; h.files.entries[h.resolve(name, true)].kind == regular {
			h.SetFile(h.resolve(name, true), text, h.Mode(name))
		}
	}
	return text, err
}

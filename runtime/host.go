package runtime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/kpssh/karpenter-provider-ssh/runtime/internal/known"
	"github.com/kpssh/karpenter-provider-ssh/runtime/internal/op"
	"github.com/kpssh/karpenter-provider-ssh/runtime/internal/replay"
	"github.com/kpssh/karpenter-provider-ssh/runtime/internal/secret"
	"github.com/kpssh/karpenter-provider-ssh/runtime/internal/sshhost"
	"github.com/kpssh/karpenter-provider-ssh/sdk/profile"
)

// A Target says how to reach, trust and log in to a host.
type Target struct {
	// Name stands for the host in errors. The default is Address.
	Name string
	// Address is a DNS name, or an IPv4 or IPv6 address.
	Address string
	// Port defaults to 22.
	Port int
	// User is root, the default, or a user with sudo.
	User string

	// PrivateKey is an RSA, ECDSA or Ed25519 key in OpenSSH or PEM form.
	PrivateKey []byte
	// Passphrase decrypts PrivateKey, if that is encrypted.
	Passphrase []byte
	// Certificate is an optional user certificate for PrivateKey.
	Certificate []byte
	// KnownHosts is an optional known_hosts file. If set, it alone decides
	// which host keys are accepted.
	KnownHosts []byte
	// SudoPassword is sent if sudo asks for one.
	SudoPassword []byte

	// Fingerprint pins the host key, as [Host.Fingerprint] reported it. With
	// neither this nor KnownHosts, the first key seen is trusted.
	Fingerprint string
	// NoFirstUse forbids trusting the first key seen.
	NoFirstUse bool

	// Jumps are jump hosts in order, each with its own key and pin; their own
	// Jumps are ignored. Hosts with equal Jumps share the connections to them,
	// unless Dial is set.
	Jumps []Target
	// Dial, if set, opens the first socket on the way to the host.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

func (t Target) config() sshhost.Config {
	return sshhost.Config{
		Address: t.Address, Port: t.Port, User: t.User,
		PrivateKey: t.PrivateKey, Passphrase: t.Passphrase, Certificate: t.Certificate,
		KnownHosts: t.KnownHosts, SudoPassword: t.SudoPassword,
		Fingerprint: t.Fingerprint, NoFirstUse: t.NoFirstUse, Dial: t.Dial,
	}
}

// A Host is a machine behind SSH. It is safe for concurrent use, and performs
// one operation at a time. When SSH itself fails, the error of a method has an
// [*SSHError] in its chain.
type Host struct {
	name    string
	ssh     *sshhost.Host
	ops     op.Host
	secrets secret.Set
	probes  replay.Memory
}

// NewHost returns a Host that connects on first use, keeps that connection,
// and replaces it when it dies. The caller must close it.
func NewHost(t Target) *Host {
	var jumps []sshhost.Config
	for _, jump := range t.Jumps {
		jumps = append(jumps, jump.config())
	}
	h := &Host{name: cmp.Or(t.Name, t.Address), ssh: sshhost.New(t.config(), jumps...)}
	h.ops = hostOps{h}
	for _, t := range append([]Target{t}, t.Jumps...) {
		h.secrets.Keep(strings.TrimRight(string(t.SudoPassword), "\r\n"), strings.TrimRight(string(t.Passphrase), "\r\n"))
	}
	return h
}

// Close ends the connection, and any command that runs through it.
func (h *Host) Close() error {
	h.ssh.Close()
	return nil
}

// Fingerprint returns the accepted host key's fingerprint, as in SHA256:…. It
// is empty until a key has been accepted, which comes before the login.
func (h *Host) Fingerprint() string { return h.ssh.Fingerprint() }

// JumpFingerprints returns the same for each jump host, in order.
func (h *Host) JumpFingerprints() []string { return h.ssh.JumpFingerprints() }

// SwitchOff disables and stops units in order, whatever a profile did, but triggers and
// supervisors before all others. It goes on past a unit that resists, and reports all that did.
func (h *Host) SwitchOff(ctx context.Context, units []string) error {
	release, err := h.ssh.Hold(ctx)
	if err != nil {
		return err
	}
	defer release()
	var failures []error
	first := slices.DeleteFunc(slices.Clone(units), func(unit string) bool { return !known.MayStartOthers(unit) })
	for _, unit := range append(first, slices.DeleteFunc(slices.Clone(units), known.MayStartOthers)...) {
		for _, verb := range []op.Verb{op.Disable, op.Stop} {
			_, err := h.ops.Do(ctx, op.Service{Verb: verb, Units: []string{op.Unit(unit)}})
			if err == nil {
				continue
			}
			failures = append(failures, fmt.Errorf("%s: %w", verb, err))
			if _, cut := errors.AsType[*SSHError](err); cut || ctx.Err() != nil {
				return errors.Join(failures...)
			}
		}
	}
	return errors.Join(failures...)
}

// Starters asks systemd what would start units again, now or at boot. Each way leads from a unit
// that is on, as in "a.timer triggers a.service, which wants b.service", and through none of units.
// A unit that is masked, or whose conditions fail, has none. If another unit's files name one of
// units, systemd is reloaded first, so that it knows what it will know after a boot.
func (h *Host) Starters(ctx context.Context, units []string) ([]string, error) {
	var full []string
	for _, unit := range units {
		full = append(full, op.Unit(unit))
	}
	ways, err := h.ssh.Starters(ctx, full)
	return ways, h.publish(err)
}

// Restart restarts a profile's units, in the order in which they depend on each other: the node agent last.
// Of the others, it leaves out those that are neither running nor enabled, since no param has chosen them.
func (h *Host) Restart(ctx context.Context, units []string) error {
	restart := op.Service{Verb: op.Restart}
	for i, name := range slices.Backward(units) {
		unit, on := []string{op.Unit(name)}, i == 0
		for _, question := range []op.Verb{op.Enabled, op.Active} {
			if !on {
				answer, err := h.ops.Do(ctx, op.Service{Verb: question, Units: unit})
				if err != nil {
					return err
				}
				on = answer.True
			}
		}
		if on {
			restart.Units = append(restart.Units, unit...)
		}
	}
	_, err := h.ops.Do(ctx, restart)
	return err
}

// Reboot has the host reboot in good order, unless it has left that boot already.
// It does not wait, and the reboot may end the connection before it has an answer.
func (h *Host) Reboot(ctx context.Context, bootID string) error {
	const script = `# reboot
read -r boot </proc/sys/kernel/random/boot_id
[ "$boot" != "$BOOT" ] || [ "$(systemctl is-system-running)" = stopping ] || systemctl reboot`
	return h.must(ctx, "systemctl reboot", op.Sh{Text: script, Env: map[string]string{"BOOT": bootID}})
}

// PowerOff is Reboot for a shutdown. With a MAC address, it first arms Wake-on-LAN on
// that interface, since drivers forget the setting. An interface that cannot is no error.
func (h *Host) PowerOff(ctx context.Context, bootID, wakeMAC string) error {
	const script = `# power off
read -r boot </proc/sys/kernel/random/boot_id
[ "$boot" = "$BOOT" ] && [ "$(systemctl is-system-running)" != stopping ] || exit 0
[ -z "$MAC" ] || for file in $(grep -lxs "$MAC" /sys/class/net/*/address); do
	name=${file%/*}
	ethtool -s "${name##*/}" wol g >/dev/null 2>&1 || :
done
systemctl poweroff`
	return h.must(ctx, "systemctl poweroff", op.Sh{Text: script, Env: map[string]string{"BOOT": bootID, "MAC": wakeMAC}})
}

// Run runs a program as root, with no shell, and returns its standard output. Any exit status but 0 is an error.
func (h *Host) Run(ctx context.Context, args ...string) (string, error) {
	result, err := h.ops.Do(ctx, op.Run{Args: args})
	if err != nil {
		return "", err
	} else if !result.Exit.OK() {
		return "", h.exitError(args[0], result.Exit)
	}
	return result.Exit.Stdout(), nil
}

// Log writes lines to the host's journal, under the identifier kpssh.
func (h *Host) Log(ctx context.Context, lines string) error {
	return h.must(ctx, "systemd-cat", op.Run{Args: []string{"systemd-cat", "--identifier=kpssh"}, Stdin: h.secrets.Mask(lines)})
}

func (h *Host) must(ctx context.Context, name string, command op.Op) error {
	result, err := h.ops.Do(ctx, command)
	if err != nil {
		return err
	}
	// A shutdown ends the command by a signal.
	if code := result.Exit.Code(); code != 0 && code < 128 {
		return h.exitError(name, result.Exit)
	}
	return nil
}

func (h *Host) exitError(name string, exit profile.Result) error {
	return fmt.Errorf("%s exited with %d: %s", name, exit.Code(), show(&h.secrets, strings.TrimSpace(exit.Stderr())))
}

// Journal returns the last lines that a unit logged since the boot, masked.
func (h *Host) Journal(ctx context.Context, unit string) (string, error) {
	text, err := h.ssh.Journal(ctx, op.Unit(unit), 30)
	return strings.TrimSpace(h.secrets.Mask(text)), h.publish(err)
}

// Reach has the host connect to an API server, trusting caPEM alone. The error
// starts with the layer that failed: DNS, TCP or TLS. It matches
// [errors.ErrUnsupported] if the host has neither curl nor openssl to try with.
func (h *Host) Reach(ctx context.Context, endpoint, caPEM string) error {
	return h.publish(h.ssh.Reach(ctx, endpoint, caPEM))
}

// hostOps performs operations on a Host, and publishes their errors.
type hostOps struct{ host *Host }

func (o hostOps) Do(ctx context.Context, operation op.Op) (op.Result, error) {
	result, err := o.host.ssh.Do(ctx, operation)
	return result, o.host.publish(err)
}

package sshhost

import (
	"bytes"
	"cmp"
	"errors"

	"golang.org/x/crypto/ssh"

	"github.com/kpssh/karpenter-provider-ssh/internal/sshfile"
)

// A verifier decides whether a host key is the host's. If there are known
// hosts, they alone decide; otherwise the pin does.
type verifier struct {
	Config
	known *sshfile.Known
}

// verifier returns the one for the next attempt, which is pinned to the key that the last one accepted.
func (h *hop) verifier() (verifier, error) {
	c := h.config
	c.Fingerprint = cmp.Or(c.Fingerprint, h.accepted())
	if h.known == nil && len(bytes.TrimSpace(c.KnownHosts)) > 0 {
		h.known = new(sshfile.LookUp(c.KnownHosts, c.Address, c.Port))
	}
	if h.known != nil && h.known.BadLine > 0 {
		return verifier{}, failure(InvalidCredentials, "line %d of knownHosts cannot be read; use lines as ssh-keyscan prints them", h.known.BadLine)
	}
	return verifier{c, h.known}, nil
}

func (v verifier) algorithms() []string { return cmp.Or(v.known, &sshfile.Known{}).Algorithms() }

func (v verifier) verify(key ssh.PublicKey) error {
	shown := ssh.FingerprintSHA256(sshfile.Bare(key))
	err := v.judge(key, shown)
	if refusal, ok := errors.AsType[*Error](err); ok {
		refusal.Fingerprint, refusal.ByKnownHosts = shown, v.known != nil
	}
	return err
}

func (v verifier) judge(key ssh.PublicKey, shown string) error {
	switch {
	case v.known != nil:
		return v.verifyKnown(key, shown)
	case v.Fingerprint == "" && v.NoFirstUse:
		return failure(HostKeyUnknown, "%s shows the host key %s, and trust on first use is forbidden; check the key on the host and add it to knownHosts in the Secret",
			v.hostPort(), shown)
	case shown != cmp.Or(v.Fingerprint, shown):
		return failure(HostKeyMismatch, "%s shows the host key %s, but %s is pinned; if the host was reinstalled, accept the new key with kpssh host trust",
			v.hostPort(), shown, v.Fingerprint)
	}
	return nil
}

func (v verifier) verifyKnown(key ssh.PublicKey, shown string) error {
	switch err := v.known.Check(key); {
	case err == nil:
		return nil
	case errors.Is(err, sshfile.ErrRevoked):
		return failure(HostKeyMismatch, "%s shows the host key %s, and knownHosts has revoked it or its authority; give the host a new key", v.hostPort(), shown)
	case errors.Is(err, sshfile.ErrUnknown):
		return failure(HostKeyUnknown, "%s shows the host key %s, and knownHosts has no entry for this address; check the key on the host and add it", v.hostPort(), shown)
	case !errors.Is(err, sshfile.ErrMismatch):
		return failure(HostKeyMismatch, "%s shows a certificate for the host key %s that is not valid (%w); issue a new one for this address", v.hostPort(), shown, err)
	}
	return failure(HostKeyMismatch, "%s shows the host key %s, but knownHosts wants %s; if the host was reinstalled, replace its entry in the Secret",
		v.hostPort(), shown, v.known.Wanted())
}

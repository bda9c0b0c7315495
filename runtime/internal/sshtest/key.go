package sshtest

import (
	"crypto"
	"crypto/ed25519"
	"encoding/pem"
	"testing"

	"golang.org/x/crypto/ssh"
)

// A Key is a key pair.
type Key struct {
	ssh.Signer
	PEM []byte // the private key in OpenSSH's form
}

// NewKey wraps a private key, or makes an Ed25519 one if that is nil.
func NewKey(tb testing.TB, private crypto.PrivateKey) Key {
	tb.Helper()
	if private == nil {
		_, private, _ = ed25519.GenerateKey(nil)
	}
	signer, err := ssh.NewSignerFromKey(private)
	if err != nil {
		tb.Fatal(err)
	}
	block, err := ssh.MarshalPrivateKey(private, "")
	if err != nil {
		tb.Fatal(err)
	}
	return Key{signer, pem.EncodeToMemory(block)}
}

// Line returns the public key as in a .pub file.
func (k Key) Line() string { return string(ssh.MarshalAuthorizedKey(k.PublicKey())) }

// Fingerprint returns the public key's fingerprint.
func (k Key) Fingerprint() string { return ssh.FingerprintSHA256(k.PublicKey()) }

package sshhost_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/kpssh/karpenter-provider-ssh/internal/dev/testenv"
	"github.com/kpssh/karpenter-provider-ssh/runtime/internal/op"
	"github.com/kpssh/karpenter-provider-ssh/runtime/internal/sshhost"
	"github.com/kpssh/karpenter-provider-ssh/runtime/internal/sshtest"
)

// keygen returns a key pair as ssh-keygen writes it.
func keygen(t *testing.T, passphrase string, flags ...string) (private, public []byte) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "key")
	args := append([]string{"-q", "-a", "1", "-f", path, "-N", passphrase}, flags...)
	if out, err := exec.Command(testenv.Program(t, "ssh-keygen"), args...).CombinedOutput(); err != nil {
		t.Fatalf("ssh-keygen: %v: %s", err, out)
	}
	private, _ = os.ReadFile(path)
	public, _ = os.ReadFile(path + ".pub")
	return private, public
}

func certify(t *testing.T, authority, key sshtest.Key, kind uint32, principal string, until uint64) []byte {
	t.Helper()
	c := &ssh.Certificate{Key: key.PublicKey(), CertType: kind, ValidPrincipals: []string{principal}, ValidBefore: until}
	if err := c.SignCert(rand.Reader, authority); err != nil {
		t.Fatal(err)
	}
	return ssh.MarshalAuthorizedKey(c)
}

func TestKeysAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	s := sshtest.Start(t)
	for _, flags := range []string{
		"-t ed25519", "-t ecdsa", "-t ecdsa -m PEM", "-t ecdsa -m PKCS8", "-t rsa -b 2048", "-t rsa -b 2048 -m PEM",
	} {
		for _, passphrase := range []string{"", "\xff\xfeopen s\xe9same"} {
			if passphrase != "" && strings.Contains(flags, "PKCS8") {
				continue // refused: see TestUnreadableCredentials
			}
			t.Run(flags+" "+passphrase, func(t *testing.T) {
				private, public := keygen(t, passphrase, strings.Fields(flags)...)
				s.Put("/etc/ssh/authorized_keys", public, 0o644)
				pasted := "\ufeff  " + strings.ReplaceAll(strings.TrimSpace(string(private)), "\n", " \r\n  ")
				for _, key := range [][]byte{private, []byte(pasted)} {
					c := config(s)
					c.PrivateKey, c.Passphrase = key, []byte("\ufeff"+passphrase+"\n")
					wantRoot(t, open(t, c))
				}
			})
		}
	}
}

func TestUnreadableCredentials(t *testing.T) {
	t.Parallel()
	plain, public := keygen(t, "", "-t", "ed25519")
	locked, _ := keygen(t, "open sesame", "-t", "ed25519")
	pkcs8, _ := keygen(t, "open sesame", "-t", "ecdsa", "-m", "PKCS8")
	other := sshtest.NewKey(t, nil)
	for want, c := range map[string]sshhost.Config{
		"no privateKey":        {},
		"holds a public key":   {PrivateKey: public},
		"is encrypted; add":    {PrivateKey: locked},
		"does not decrypt":     {PrivateKey: locked, Passphrase: []byte("wrong")},
		"PKCS #8":              {PrivateKey: pkcs8, Passphrase: []byte("open sesame")},
		"puttygen":             {PrivateKey: []byte("PuTTY-User-Key-File-3: ssh-ed25519\n")},
		"use a whole":          {PrivateKey: plain[:100]},
		"not an SSH user cert": {PrivateKey: plain, Certificate: public},
		"belongs together":     {PrivateKey: plain, Certificate: certify(t, other, other, ssh.UserCert, "ops", ssh.CertTimeInfinity)},
		"line 2 of knownHosts": {PrivateKey: plain, KnownHosts: []byte("# keys\n127.0.0.1 ssh-ed25519 !!!\n")},
	} {
		c.Address = "127.0.0.1"
		c.Dial = func(context.Context, string, string) (net.Conn, error) { return nil, os.ErrInvalid }
		wantFailure(t, open(t, c), sshhost.InvalidCredentials, want)
	}
}

func TestWhoMayLogIn(t *testing.T) {
	t.Parallel()
	s := sshtest.Start(t)
	authority, key := sshtest.NewKey(t, nil), sshtest.NewKey(t, nil)
	s.Put("/etc/ssh/users.pub", []byte(authority.Line()), 0o644)
	s.Configure("TrustedUserCAKeys /etc/ssh/users.pub")

	c := config(s)
	c.User = "nobody-here"
	wantFailure(t, open(t, c), sshhost.AuthenticationFailed, `"nobody-here"`, "authorized_keys")
	c.User, c.PrivateKey = sshtest.User, key.PEM
	wantFailure(t, open(t, c), sshhost.AuthenticationFailed, key.Fingerprint())
	c.Certificate = certify(t, authority, key, ssh.UserCert, "another", ssh.CertTimeInfinity)
	wantFailure(t, open(t, c), sshhost.AuthenticationFailed, `["another"]`, "TrustedUserCAKeys")
	c.Certificate = certify(t, authority, key, ssh.UserCert, sshtest.User, 86400)
	wantFailure(t, open(t, c), sshhost.AuthenticationFailed, "expired on 1970-01-02")
	c.Certificate = bytes.ReplaceAll(certify(t, authority, key, ssh.UserCert, sshtest.User, ssh.CertTimeInfinity), []byte("\n"), []byte("\r\n"))
	wantRoot(t, open(t, c))
}

func TestSites(t *testing.T) {
	t.Parallel()
	const (
		password = "echo \"ops:it's \\$ecret\" | chpasswd; echo 'ops ALL=(ALL) ALL' >/etc/sudoers"
		pam      = "echo UsePAM yes >>/etc/ssh/sshd_config;"
		tcsh     = "sed -i '/^ops/s,/bin/sh,/bin/tcsh,' /etc/passwd; echo 'echo noise; set echo' >/home/ops/.cshrc"
		bash     = `sed -i '/^ops/s,/bin/sh,/bin/bash,' /etc/passwd
			echo 'printf noise; seq 20000; seq 20000 >&2; PATH=/nowhere; umask 077; set -x' >/home/ops/.bashrc
			echo Banner /etc/passwd >>/etc/ssh/sshd_config`
	)
	for name, c := range map[string]struct {
		script, needs, user, password string
		reason                        sshhost.Reason
		want                          string
	}{
		"root without sudo":   {script: "rm /usr/bin/sudo", user: "root"},
		"password":            {script: password, password: "it's $ecret\r\n"},
		"needless password":   {script: "true", password: "touch /srv/leaked"},
		"tcsh":                {script: password + ";" + tcsh, needs: "tcsh", password: "it's $ecret"},
		"noisy bash":          {script: bash, needs: "bash", password: "touch /srv/leaked"},
		"use_pty and logging": {script: "echo Defaults use_pty,log_output,umask=077 >>/etc/sudoers"},

		"no password":    {script: password, reason: sshhost.SudoDenied, want: "add sudoPassword"},
		"wrong password": {script: password, password: "wrong", reason: sshhost.SudoDenied, want: "correct sudoPassword"},
		"requiretty":     {script: "echo Defaults requiretty >>/etc/sudoers", reason: sshhost.SudoDenied, want: "Defaults:ops !requiretty"},
		"no sudo":        {script: "rm /usr/bin/sudo", reason: sshhost.SudoDenied, want: "has no sudo"},
		"not a sudoer": {
			script: password + "; echo 'ops ALL=(ALL) /bin/true' >/etc/sudoers", password: "it's $ecret",
			reason: sshhost.SudoDenied, want: "is not allowed to execute",
		},
		"nologin":          {script: "sed -i '/^ops/s,/bin/sh,/usr/sbin/nologin,' /etc/passwd", reason: sshhost.UnsupportedHost, want: "not available"},
		"expired password": {script: pam + "chage -d 0 ops", reason: sshhost.AuthenticationFailed, want: "has expired"},
		"/run/nologin":     {script: pam + "echo booting >/run/nologin", reason: sshhost.AuthenticationFailed, want: "(booting); look for /run/nologin"},
		"MaxSessions 0":    {script: "echo MaxSessions 0 >>/etc/ssh/sshd_config", reason: sshhost.UnsupportedHost, want: "MaxSessions"},
		"no flock":         {script: "rm /usr/bin/flock", reason: sshhost.UnsupportedHost, want: "flock is missing"},
		"old ciphers":      {script: "echo Ciphers 3des-cbc >>/etc/ssh/sshd_config", reason: sshhost.UnsupportedHost, want: "cipher"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if c.needs != "" {
				testenv.Program(t, c.needs)
			}
			s := sshtest.Start(t)
			s.Sh(c.script)
			login := config(s)
			login.SudoPassword = []byte(c.password)
			if c.user != "" {
				login.User = c.user
			}
			h := open(t, login)
			if c.reason != "" {
				wantFailure(t, h, c.reason, c.want)
				return
			}
			wantRoot(t, h)
			do(t, h, op.Write{Target: at("/srv/dir/file"), Content: "content" + padding, Mode: 0o644})
			wantSh(t, s, sftpRuns+"; stat -c '%n %a' /srv/*; head -c 7 /srv/dir/file", "sftp\n/srv/dir 755\ncontent")
		})
	}
}

func TestLoginGivesCommandsNoVariable(t *testing.T) {
	t.Parallel()
	s := sshtest.Start(t)
	s.Configure("UsePAM yes")
	s.Sh("echo https_proxy=http://127.0.0.1:3128 >/etc/environment; echo 'Defaults env_keep += https_proxy' >>/etc/sudoers")
	for _, user := range []string{"root", sshtest.User} {
		c := config(s)
		c.User = user
		names := do(t, open(t, c), op.Sh{Text: "env | cut -d= -f1 | grep -vxE 'PWD|OLDPWD|SHLVL|_' | sort | xargs", Env: map[string]string{"GIVEN": "1"}})
		if got := names.Exit.Stdout(); got != "GIVEN HOME LC_ALL PATH\n" {
			t.Errorf("%s: a command has the variables %s", user, got)
		}
	}
}

func TestLoginThatNeverEnds(t *testing.T) {
	t.Parallel()
	s := sshtest.Start(t)
	s.Configure("ForceCommand cat")
	c := config(s)
	c.ConnectTimeout = 3 * time.Second
	wantFailure(t, open(t, c), sshhost.UnsupportedHost, "waits for input")
}
